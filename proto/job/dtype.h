/* Item types, and layouts: a type with a C-order shape. */
#pragma once

#include "proto/base/error.h"
#include "proto/job/caps.h"

enum dtype {
	DTYPE_NONE,
	DTYPE_BOOL,
	DTYPE_INT8,
	DTYPE_INT16,
	DTYPE_INT32,
	DTYPE_INT64,
	DTYPE_UINT8,
	DTYPE_UINT16,
	DTYPE_UINT32,
	DTYPE_UINT64,
	DTYPE_FLOAT32,
	DTYPE_FLOAT64,
	DTYPE_COMPLEX64,
	DTYPE_COMPLEX128,
	DTYPE_COUNT
};

/* NumPy's names, from DTYPE_BOOL on, ending in NULL. */
#define DTYPE_NAMES                                                                                \
	"bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",          \
		"float32", "float64", "complex64", "complex128", NULL
extern const char *const dtype_names[];

static inline const char *dtype_name(enum dtype dtype)
{
	return dtype_names[dtype - DTYPE_BOOL];
}

/* Not for DTYPE_NONE. */
ALSO_ON_DEVICE static inline unsigned dtype_bytes(enum dtype dtype)
{
	switch (dtype) {

	case DTYPE_BOOL:
	case DTYPE_INT8:
	case DTYPE_UINT8:
		return 1;
	case DTYPE_INT16:
	case DTYPE_UINT16:
		return 2;
	case DTYPE_INT32:
	case DTYPE_UINT32:
	case DTYPE_FLOAT32:
		return 4;
	case DTYPE_COMPLEX128:
		return 16;
	default:
		return 8;
	}
}

ALSO_ON_DEVICE static inline bool dtype_is_signed(enum dtype dtype)
{
	return dtype >= DTYPE_INT8 && dtype <= DTYPE_INT64;
}

ALSO_ON_DEVICE static inline bool dtype_is_integer(enum dtype dtype)
{
	return dtype >= DTYPE_INT8 && dtype <= DTYPE_UINT64;
}

ALSO_ON_DEVICE static inline bool dtype_is_float(enum dtype dtype)
{
	return dtype == DTYPE_FLOAT32 || dtype == DTYPE_FLOAT64;
}

ALSO_ON_DEVICE static inline bool dtype_is_complex(enum dtype dtype)
{
	return dtype == DTYPE_COMPLEX64 || dtype == DTYPE_COMPLEX128;
}

ALSO_ON_DEVICE static inline bool dtype_is_single(enum dtype dtype)
{
	return dtype == DTYPE_FLOAT32 || dtype == DTYPE_COMPLEX64;
}

ALSO_ON_DEVICE static inline enum dtype float_dtype_of(bool single)
{
	return single ? DTYPE_FLOAT32 : DTYPE_FLOAT64;
}

ALSO_ON_DEVICE static inline enum dtype complex_dtype_of(bool single)
{
	return single ? DTYPE_COMPLEX64 : DTYPE_COMPLEX128;
}

struct layout {
	enum dtype dtype;
	uint32_t ndim;
	uint64_t count; /* layout_measure derives this and `bytes` */
	uint64_t bytes;
	uint64_t shape[MAX_DIMS];
};

/* Leaves out the unused lengths, which are most of the struct. */
static inline void layout_copy(struct layout *to, const struct layout *from)
{
	to->dtype = from->dtype;
	to->ndim = from->ndim;
	to->count = from->count;
	to->bytes = from->bytes;
	to->shape[0] = from->shape[0];
	for (uint32_t axis = 1; axis < from->ndim; axis++)
		to->shape[axis] = from->shape[axis];
}

/* Fills in count and bytes, refusing a shape beyond MAX_OPERAND_BYTES. `what` names the operand. */
int layout_measure(struct layout *layout, const char *what, struct error *err);

/* Such as "int32 (2, 3)", for messages. */
struct layout_text {
	char text[96];
};
struct layout_text layout_describe(const struct layout *layout);

bool layout_same_shape(const struct layout *a, const struct layout *b);
