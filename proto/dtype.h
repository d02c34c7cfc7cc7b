/* Item types, and layouts: a type with a C-order shape. */
#pragma once

#include "proto/caps.h"
#include "proto/error.h"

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
extern const char *const dtype_names[];

static inline const char *dtype_name(enum dtype dtype)
{
	return dtype_names[dtype - DTYPE_BOOL];
}

static inline unsigned dtype_bytes(enum dtype dtype)
{
	static const uint8_t bytes[DTYPE_COUNT] = {0, 1, 1, 2, 4, 8, 1, 2, 4, 8, 4, 8, 8, 16};
	return bytes[dtype];
}

static inline bool dtype_is_signed(enum dtype dtype)
{
	return dtype >= DTYPE_INT8 && dtype <= DTYPE_INT64;
}

static inline bool dtype_is_integer(enum dtype dtype)
{
	return dtype >= DTYPE_INT8 && dtype <= DTYPE_UINT64;
}

static inline bool dtype_is_float(enum dtype dtype)
{
	return dtype == DTYPE_FLOAT32 || dtype == DTYPE_FLOAT64;
}

static inline bool dtype_is_complex(enum dtype dtype)
{
	return dtype == DTYPE_COMPLEX64 || dtype == DTYPE_COMPLEX128;
}

static inline bool dtype_is_single(enum dtype dtype)
{
	return dtype == DTYPE_FLOAT32 || dtype == DTYPE_COMPLEX64;
}

struct layout {
	enum dtype dtype;
	uint32_t ndim;
	uint64_t count; /* layout_measure derives this and `bytes` */
	uint64_t bytes;
	uint64_t shape[MAX_DIMS];
};

/* Fills in count and bytes, refusing a shape beyond MAX_OPERAND_BYTES. `what` names the operand. */
int layout_measure(struct layout *layout, const char *what, struct error *err);

/* Such as "int32 (2, 3)", for messages. */
struct layout_text {
	char text[96];
};
struct layout_text layout_describe(const struct layout *layout);
