/* An input or output of a job: where it lies, and its dtype and shape. */
#pragma once

#include <string.h>

#include "proto/job/dtype.h"
#include "proto/job/roles.h"
#include "proto/job/strides.h"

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

/* What the daemon, or libgriddle, knows of the memory that holds an operand. Each has its own. */
struct region;

struct operand {
	enum place place;
	bool has_shape;  /* an output may leave its shape, and its dtype too, to the job */
	bool lacks_room; /* in its message, so libgriddle stages it although it is small */
	uint64_t id; /* of the buffer, array or temporary; the version of a name, or 0 for any */
	uint64_t offset;
	struct region *region; /* NULL until it is looked up, and for inline data */
	const void *data;      /* an inline input's bytes; not owned */
	const char *name;      /* not owned, and not terminated */
	uint32_t name_bytes;
	bool is_strided;
	bool is_counted; /* the device decides its length; until then, its layout is its capacity */
	bool is_public;
	bool is_whole;        /* all of an array; or of a name, which must have the layout given */
	struct signal signal; /* of a PLACE_NEW_NAME */
	struct layout layout;

	/* The rest is seldom used, and is neither cleared nor copied unless its flag is set. */
	int64_t strides[MAX_DIMS]; /* in bytes; `offset` or `data` is the item whose indices are 0
				    */
	uint64_t bytes_before, extent_bytes; /* operand_set_strides derives these */
	uint64_t capacity_bytes;             /* of a counted operand */
	const struct operand *source;        /* of a counted input: the output that it reads */
};

/* As layout_copy, this leaves out the unused lengths. */
static inline void operand_copy(struct operand *to, const struct operand *from)
{
	memcpy(to, from, offsetof(struct operand, layout));
	layout_copy(&to->layout, &from->layout);
	if (from->is_strided) {
		memcpy(to->strides, from->strides, from->layout.ndim * sizeof to->strides[0]);
		to->bytes_before = from->bytes_before;
		to->extent_bytes = from->extent_bytes;
	}
	if (from->is_counted) {
		to->capacity_bytes = from->capacity_bytes;
		to->source = from->source;
	}
}

/* Gives an operand that has a measured layout a stride for each axis. Refuses strides that are not
 * whole items or that reach absurdly far, and those of an output whose items might meet. */
int operand_set_strides(struct operand *operand, const int64_t *strides, bool is_output,
			struct error *err);

/* An operand's extent runs from its lowest byte to its highest. It begins this many bytes before
 * the first item, which is so only with a negative stride. */
static inline uint64_t operand_bytes_before(const struct operand *operand)
{
	return operand->is_strided ? operand->bytes_before : 0;
}

/* What its items take when packed, or for a counted operand the most that they may. */
static inline uint64_t operand_capacity_bytes(const struct operand *operand)
{
	return operand->is_counted ? operand->capacity_bytes : operand->layout.bytes;
}

static inline uint64_t operand_extent_bytes(const struct operand *operand)
{
	return operand->is_strided ? operand->extent_bytes : operand_capacity_bytes(operand);
}

/* The copy from one operand to another, either of which may be NULL for C order. If both have
 * strides they must have one shape. */
struct strided_copy operand_strided_copy(const struct operand *in, const struct operand *out);

/* Completes an operand that lies in an array with this layout, and checks that it fits there. */
int operand_place_in_array(struct operand *operand, enum role role, const struct layout *array,
			   struct error *err);

/* Checks that a measured operand lies within its buffer or array, which has `bytes` bytes. */
int operand_check_bounds(const struct operand *operand, enum role role, uint64_t bytes,
			 struct error *err);
