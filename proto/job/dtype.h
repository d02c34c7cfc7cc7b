/* The table of item types, and layouts: a type with a C-order shape. */
#pragma once

#include "proto/base/error.h"
#include "proto/job/caps.h"

/* The values are the letters of NumPy's type strings, as in "<f8". */
enum dtype_kind {
	KIND_BOOL = 'b',
	KIND_SIGNED = 'i',
	KIND_UNSIGNED = 'u',
	KIND_FLOAT = 'f',
	KIND_COMPLEX = 'c'
};

/* The columns are the constant after DTYPE_ and GRIDDLE_, NumPy's name, the kind, and the base-2
 * logarithm of an item's bytes. The position of a row is public, so new rows go last. */
// clang-format off
#define DTYPES(DTYPE, argument) \
	DTYPE(BOOL, "bool", KIND_BOOL, 0, argument) \
	DTYPE(INT8, "int8", KIND_SIGNED, 0, argument) \
	DTYPE(INT16, "int16", KIND_SIGNED, 1, argument) \
	DTYPE(INT32, "int32", KIND_SIGNED, 2, argument) \
	DTYPE(INT64, "int64", KIND_SIGNED, 3, argument) \
	DTYPE(UINT8, "uint8", KIND_UNSIGNED, 0, argument) \
	DTYPE(UINT16, "uint16", KIND_UNSIGNED, 1, argument) \
	DTYPE(UINT32, "uint32", KIND_UNSIGNED, 2, argument) \
	DTYPE(UINT64, "uint64", KIND_UNSIGNED, 3, argument) \
	DTYPE(FLOAT32, "float32", KIND_FLOAT, 2, argument) \
	DTYPE(FLOAT64, "float64", KIND_FLOAT, 3, argument) \
	DTYPE(COMPLEX64, "complex64", KIND_COMPLEX, 3, argument) \
	DTYPE(COMPLEX128, "complex128", KIND_COMPLEX, 4, argument) \
	DTYPE(FLOAT16, "float16", KIND_FLOAT, 1, argument) \
	DTYPE(BFLOAT16, "bfloat16", KIND_FLOAT, 1, argument)
// clang-format on

#define DTYPE_CONSTANT(id, ...) DTYPE_##id,
enum dtype {
	DTYPE_NONE,
	DTYPES(DTYPE_CONSTANT, ) DTYPE_COUNT
};
#undef DTYPE_CONSTANT

/* NumPy's names, from DTYPE_BOOL on, ending in NULL. */
#define DTYPE_NAME(id, name, ...) name,
#define DTYPE_NAMES DTYPES(DTYPE_NAME, ) NULL
extern const char *const dtype_names[];

static inline const char *dtype_name(enum dtype dtype)
{
	return dtype_names[dtype - DTYPE_BOOL];
}

static inline enum dtype_kind dtype_kind_of(enum dtype dtype)
{
#define DTYPE_KIND(id, name, kind, ...) kind,
	static const enum dtype_kind kinds[] = {KIND_UNSIGNED, DTYPES(DTYPE_KIND, )};
	return kinds[dtype];
}

/* Kernels ask for these item by item, so the columns are packed into constants. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define DTYPE_SIZE_BITS(id, name, kind, log2, unused) | (uint64_t)(log2) << 3 * DTYPE_##id
#define DTYPE_KIND_BIT(id, name, kind, log2, wanted) | ((kind) == (wanted) ? 1U << DTYPE_##id : 0)
#define DTYPES_OF_KIND(kind) (0 DTYPES(DTYPE_KIND_BIT, kind))
// NOLINTEND(bugprone-macro-parentheses)

/* Not for DTYPE_NONE. */
ALSO_ON_DEVICE static inline unsigned dtype_bytes(enum dtype dtype)
{
	return 1U << ((0 DTYPES(DTYPE_SIZE_BITS, )) >> 3 * dtype & 7);
}

ALSO_ON_DEVICE static inline bool dtype_is_signed(enum dtype dtype)
{
	return DTYPES_OF_KIND(KIND_SIGNED) >> dtype & 1;
}

ALSO_ON_DEVICE static inline bool dtype_is_integer(enum dtype dtype)
{
	const unsigned is_signed = DTYPES_OF_KIND(KIND_SIGNED),
		       is_unsigned = DTYPES_OF_KIND(KIND_UNSIGNED);
	return (is_signed | is_unsigned) >> dtype & 1;
}

ALSO_ON_DEVICE static inline bool dtype_is_float(enum dtype dtype)
{
	return DTYPES_OF_KIND(KIND_FLOAT) >> dtype & 1;
}

ALSO_ON_DEVICE static inline bool dtype_is_complex(enum dtype dtype)
{
	return DTYPES_OF_KIND(KIND_COMPLEX) >> dtype & 1;
}

ALSO_ON_DEVICE static inline bool dtype_is_half(enum dtype dtype)
{
	return dtype == DTYPE_FLOAT16 || dtype == DTYPE_BFLOAT16;
}

ALSO_ON_DEVICE static inline bool dtype_is_single(enum dtype dtype)
{
	return dtype == DTYPE_FLOAT32 || dtype == DTYPE_COMPLEX64;
}

/* Whether a transform of these items works in single precision. */
static inline bool dtype_transforms_as_single(enum dtype dtype)
{
	return dtype_is_single(dtype) || dtype_is_half(dtype);
}

ALSO_ON_DEVICE static inline enum dtype float_dtype_of(bool single)
{
	return single ? DTYPE_FLOAT32 : DTYPE_FLOAT64;
}

ALSO_ON_DEVICE static inline enum dtype complex_dtype_of(bool single)
{
	return single ? DTYPE_COMPLEX64 : DTYPE_COMPLEX128;
}

/* The dtype of each part of a complex number. Others are their own. */
ALSO_ON_DEVICE static inline enum dtype real_dtype_of(enum dtype dtype)
{
	return dtype_is_complex(dtype) ? float_dtype_of(dtype_is_single(dtype)) : dtype;
}

struct layout {
	enum dtype dtype;
	uint32_t ndim;
	uint64_t count; /* layout_measure derives this and `bytes` */
	uint64_t bytes;
	uint64_t shape[MAX_DIMS];
};

/* An array seen as outer * inner lines of `length` items, which lie `inner` apart. */
struct lines {
	uint64_t outer, length, inner;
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
