/* The description of a job, and the checks that both ends apply to it. */
#pragma once

#include <string.h>

#include "proto/job/dtype.h"

enum op {
	OP_ZEROS, /* the only one without an input */
	OP_COPY,
	OP_SCAN,
	OP_SORT,
	OP_ARGSORT,
	OP_GATHER,
	OP_FFT,
	OP_IFFT,
	OP_RFFT,
	OP_IRFFT,
	OP_SEARCHSORTED,
	OP_INTERVAL_GATHER,
	OP_INTERVAL_EXPAND,
	OP_INTERVAL_SCATTER,
	OP_INTERVAL_MOVE,
	OP_SPECTRUM,
	OP_COUNT
};

/* What an operand is to its job. Inputs come first. */
enum role {
	ROLE_IN,
	ROLE_INDICES,
	ROLE_SEGMENTS,
	ROLE_BY,
	ROLE_INITIAL,
	ROLE_VALUES,
	ROLE_FROM,
	ROLE_TO,
	ROLE_BASE,    /* what an interval job's output holds where nothing is written */
	ROLE_THEN_BY, /* the further sort keys */
	ROLE_THEN_BY_2,
	ROLE_THEN_BY_3,
	ROLE_THEN_BY_4,
	ROLE_THEN_BY_5,
	ROLE_THEN_BY_6,
	ROLE_THEN_BY_7,
	ROLE_OUT,
	ROLE_VALUES_OUT,
	ROLE_COUNT
};

static inline bool role_is_output(enum role role)
{
	return role >= ROLE_OUT;
}

/* Sets of roles. */
#define ROLES_OF(role) (1U << (role))
#define ROLES_INPUTS (ROLES_OF(ROLE_OUT) - 1)
#define ROLES_OUTPUTS (ROLES_OF(ROLE_OUT) | ROLES_OF(ROLE_VALUES_OUT))
#define ROLES_THEN_BY (ROLES_OF(ROLE_OUT) - ROLES_OF(ROLE_THEN_BY))

/* Moves *role on to the next in the set, unless it is in it; false if there is none. */
static inline bool roles_seek(unsigned roles, enum role *role)
{
	if (!(roles >> *role))
		return false;
	*role = (enum role)(*role + __builtin_ctz(roles >> *role));
	return true;
}

enum place {
	PLACE_NONE,      /* the job has no operand in this role */
	PLACE_INLINE,    /* in the request, or in the reply */
	PLACE_BUFFER,    /* in a shared buffer */
	PLACE_ARRAY,     /* in a resident array */
	PLACE_NEW_ARRAY, /* a resident array that this job makes */
	PLACE_NAME,      /* in a named array */
	PLACE_NEW_NAME,  /* an array that this job makes, and that then takes the name */
	PLACE_TEMPORARY, /* in an array that lasts as long as its chain */
};

/* What a named array remembers of the recording that it holds. All zero means nothing. */
struct signal {
	double rate; /* samples a second, or 0 */
	uint32_t time_axis;
	bool has_time_axis;
	bool iq; /* its items are I, Q pairs */
};

struct operand {
	enum place place;
	bool has_shape; /* an output may leave its shape, and its dtype too, to the job */
	uint64_t id;    /* of the buffer, array or temporary; the version of a name, or 0 for any */
	uint64_t offset;
	const void *data; /* an inline input's bytes; not owned */
	const char *name; /* not owned, and not terminated */
	uint32_t name_bytes;
	bool is_public;
	bool is_whole;        /* all of an array; or of a name, which must have the layout given */
	struct signal signal; /* of a PLACE_NEW_NAME */
	struct layout layout; /* stays last */
};

/* As layout_copy, this leaves out the unused lengths. */
static inline void operand_copy(struct operand *to, const struct operand *from)
{
	memcpy(to, from, offsetof(struct operand, layout));
	layout_copy(&to->layout, &from->layout);
}

enum gather_mode {
	GATHER_RAISE,
	GATHER_WRAP,
	GATHER_CLIP
};

enum fft_norm {
	NORM_BACKWARD,
	NORM_ORTHO,
	NORM_FORWARD
};

enum scan_op {
	SCAN_SUM,
	SCAN_PROD,
	SCAN_MIN,
	SCAN_MAX,
	SCAN_AND,
	SCAN_OR,
	SCAN_XOR
};

enum window_kind {
	WINDOW_HANN,
	WINDOW_HAMMING,
	WINDOW_BLACKMAN,
	WINDOW_NONE
};

/* In `size`, the length that the axis would have had with no size given. */
#define DEFAULT_SIZE (-1)

#define AVERAGE_ALL UINT64_MAX

struct axis_list {
	uint64_t count;
	int64_t items[MAX_FFT_AXES];
};

/* Zero is each option's default. */
struct job_options {
	/* How a job runs. These come first. */
	uint64_t timeout_ns;
	bool profile, wait_for_plan;

	/* What it computes. */
	bool exclusive, reverse, include_initial;
	bool iq, shift, db;
	uint32_t descending; /* a bit for each key, `in` first */
	uint32_t op;         /* enum scan_op */
	uint32_t side;       /* 1 for right */
	uint32_t mode;       /* enum gather_mode */
	uint32_t norm;       /* enum fft_norm */
	uint32_t window;     /* enum window_kind */
	uint64_t hop, average;
	struct axis_list axis, axes, size;
};

struct job_stream {
	bool present, is_new;
	uint64_t id;
	uint64_t position; /* the items that its earlier jobs took; each end keeps count */
};

struct job_spec {
	enum op op;
	struct job_options options;
	struct job_stream stream;
	struct operand operands[ROLE_COUNT];
};

static inline bool job_has(const struct job_spec *spec, enum role role)
{
	return spec->operands[role].place != PLACE_NONE;
}

/* Sets of operations. */
#define OPS_OF(op) (1U << (op))
#define OPS_ALL (OPS_OF(OP_COUNT) - 1)
#define OPS_SORTS (OPS_OF(OP_SORT) | OPS_OF(OP_ARGSORT))
#define OPS_FFTS (OPS_OF(OP_FFT) | OPS_OF(OP_IFFT) | OPS_OF(OP_RFFT) | OPS_OF(OP_IRFFT))
#define OPS_PLACING (OPS_OF(OP_INTERVAL_SCATTER) | OPS_OF(OP_INTERVAL_MOVE))
#define OPS_INTERVALS (OPS_OF(OP_INTERVAL_GATHER) | OPS_OF(OP_INTERVAL_EXPAND) | OPS_PLACING)
#define OPS_STREAMING (OPS_OF(OP_SCAN) | OPS_OF(OP_SPECTRUM))

/* The name of an operation is its method, and the name of a role its key. */
const char *op_name(enum op op);
const char *role_name(enum role role);

struct op_roles {
	unsigned needed, optional;
};
extern const struct op_roles op_roles[OP_COUNT];

static inline unsigned roles_of_op(enum op op)
{
	return op_roles[op].needed | op_roles[op].optional;
}

static inline bool op_has_role(enum op op, enum role role)
{
	return roles_of_op(op) & ROLES_OF(role);
}

static inline bool op_needs_role(enum op op, enum role role)
{
	return op_roles[op].needed & ROLES_OF(role);
}

/* Makes a spec that was zeroed, and has since held only operands that its op takes, as good as
 * zeroed, at a fraction of the cost. Then sets its op. */
void job_reset(struct job_spec *spec, enum op op);

/* Checks the options and the measured inputs, and that the outputs, as far as they are described,
 * can hold the results. Gives an output with no shape its result's layout. */
int job_fit_outputs(struct job_spec *spec, struct error *err);

/* Completes an operand that lies in an array with this layout, and checks that it fits there. */
int operand_place_in_array(struct operand *operand, enum role role, const struct layout *array,
			   struct error *err);

/* Checks that a measured operand ends within its buffer or array, which has `bytes` bytes. */
int operand_check_bounds(const struct operand *operand, enum role role, uint64_t bytes,
			 struct error *err);
