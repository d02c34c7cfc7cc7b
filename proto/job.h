/* The description of a job, and the checks that both ends apply to it. */
#pragma once

#include "proto/dtype.h"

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
	OP_COUNT
};

/* What an operand is to its job. Inputs come first. */
enum role {
	ROLE_IN,
	ROLE_INDICES,
	ROLE_OUT,
	ROLE_COUNT
};

static inline bool role_is_output(enum role role)
{
	return role >= ROLE_OUT;
}

enum place {
	PLACE_NONE,      /* the job has no operand in this role */
	PLACE_INLINE,    /* in the request, or in the reply */
	PLACE_BUFFER,    /* in a shared buffer */
	PLACE_ARRAY,     /* in a resident array */
	PLACE_NEW_ARRAY, /* a resident array that this job makes */
};

struct operand {
	enum place place;
	bool has_shape; /* an output may leave its shape, and its dtype too, to the job */
	uint64_t id;    /* of the buffer or array */
	uint64_t offset;
	const void *data; /* an inline input's bytes; not owned */
	struct layout layout;
};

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

struct axis_list {
	uint32_t count;
	uint64_t items[MAX_FFT_AXES];
};

/* Zero is each option's default. */
struct job_options {
	uint64_t timeout_ns;
	bool profile;
	bool exclusive;
	bool descending;
	uint32_t mode; /* enum gather_mode */
	uint32_t norm; /* enum fft_norm */
	struct axis_list size;
};

struct job_spec {
	enum op op;
	struct job_options options;
	struct operand operands[ROLE_COUNT];
};

/* Sets of operations. */
#define OPS_OF(op) (1U << (op))
#define OPS_ALL (OPS_OF(OP_COUNT) - 1)
#define OPS_SORTS (OPS_OF(OP_SORT) | OPS_OF(OP_ARGSORT))
#define OPS_FFTS (OPS_OF(OP_FFT) | OPS_OF(OP_IFFT) | OPS_OF(OP_RFFT) | OPS_OF(OP_IRFFT))

/* The name of an operation is its method, and the name of a role its key. */
const char *op_name(enum op op);
const char *role_name(enum role role);
bool op_has_role(enum op op, enum role role);

/* Checks the options and the measured inputs, and derives the layout of the result. */
int job_derive_result(const struct job_spec *spec, struct layout *ret_result, struct error *err);

/* Checks that the output, as far as it is described, can hold the result, and gives it the
 * result's layout. */
int job_fit_output(struct job_spec *spec, struct error *err);

/* The length of the transform of an FFT job that passed those checks. */
uint64_t job_fft_length(const struct job_spec *spec);

/* Completes an operand that lies in an array with this layout, and checks that it fits there. */
int operand_place_in_array(struct operand *operand, enum role role, const struct layout *array,
			   struct error *err);

/* Checks that a measured operand ends within its buffer or array, which has `bytes` bytes. */
int operand_check_bounds(const struct operand *operand, enum role role, uint64_t bytes,
			 struct error *err);
