/* Bringing a scan's items to shared memory, cast to the dtype of its results. */
#pragma once

#include <cuda_pipeline_primitives.h>

#include "cuda/scan/arithmetic.cuh"

template <typename Item>
__device__ Item item_cast(const void *items, dtype from, uint64_t position, dtype to)
{
	if constexpr (IS_COMPLEX<Item>) {
		using Real = decltype(Item::x);
		number number = number_load(items, from, position);
		return {(Real)number.real, (Real)number.imaginary};
	} else if constexpr (std::is_floating_point_v<Item>) {
		return number_load(items, from, position).real;
	} else {
		return value_load(items, from, position, to, VALUE_INTEGER).integer;
	}
}

/* What comes before the first item of each line or segment. */
template <typename Math>
__device__ typename Math::Sum start_at_heads(const fold_step &fold, const Math &math)
{
	if (!fold.initial.items)
		return fold_is_shifted(&fold) ? math.identity : math.nothing;
	return math.sum_of(item_cast<typename Math::Item>(fold.initial.items, fold.initial.dtype, 0,
							  fold.out_dtype));
}

__host__ __device__ inline bool keeps_bits(const fold_step &fold)
{
	return fold.in_dtype == fold.out_dtype ||
	       (dtype_is_integer(fold.in_dtype) && dtype_is_integer(fold.out_dtype) &&
		dtype_bytes(fold.in_dtype) == dtype_bytes(fold.out_dtype));
}

/* Each reader has a `read`, whose item is there once the thread's pipeline has been waited for.
 * AT_ONCE of its loads should be under way together, or FEW_AT_ONCE in a longer loop. */
template <typename Item>
struct BitsReader {
	static constexpr unsigned AT_ONCE = sizeof(Item) < 4 ? 16 : 8, FEW_AT_ONCE = AT_ONCE / 2;
	const Item *in;

	__device__ void read(int64_t position, Item *to) const
	{
		if constexpr (sizeof(Item) < 4)
			*to = in[position];
		else
			__pipeline_memcpy_async(to, in + position, sizeof(Item));
	}
};

/* Sums and products of integers are 64 bits wide unless they are asked not to be. */
template <typename Narrow>
struct WideningReader {
	static constexpr unsigned AT_ONCE = 16, FEW_AT_ONCE = 4;
	const Narrow *in;
	dtype in_dtype;

	__device__ void read(int64_t position, uint64_t *to) const
	{
		uint32_t bits = in[position];
		uint64_t sign = dtype_is_signed(in_dtype) ? 1U << (8 * sizeof(Narrow) - 1) : 0;
		if constexpr (sizeof(Narrow) == 1)
			bits = min(bits, in_dtype == DTYPE_BOOL ? 1U : UINT8_MAX);
		*to = (bits ^ sign) - sign;
	}
};

template <typename Item>
struct CastingReader {
	static constexpr unsigned AT_ONCE = 1, FEW_AT_ONCE = 1;
	const void *in;
	dtype in_dtype, out_dtype;

	__device__ void read(int64_t position, Item *to) const
	{
		*to = item_cast<Item>(in, in_dtype, position, out_dtype);
	}
};

template <typename Item, typename Use>
__device__ void with_reader(const fold_step &fold, const void *in, Use use)
{
	dtype from = fold.in_dtype;
	if (keeps_bits(fold))
		return use(BitsReader<Item>{static_cast<const Item *>(in)});
	if constexpr (std::is_same_v<Item, uint64_t>) {
		if (dtype_bytes(from) == 1)
			return use(WideningReader<uint8_t>{static_cast<const uint8_t *>(in), from});
		if (dtype_bytes(from) == 2)
			return use(
				WideningReader<uint16_t>{static_cast<const uint16_t *>(in), from});
		if (dtype_is_integer(from))
			return use(
				WideningReader<uint32_t>{static_cast<const uint32_t *>(in), from});
	}
	use(CastingReader<Item>{in, from, fold.out_dtype});
}

/* Goes through lines that are laid end to end, some places at a time, with no division on the way.
 */
template <typename Place>
struct Cursor {
	Place place, length, step_places; /* within a line */
	int64_t position, step_items, wrap_items;

	/* `first` counts through all the lines. The strides are in items. */
	__device__ Cursor(Place first, unsigned step, Place length, int64_t origin,
			  int64_t place_stride, int64_t line_stride)
	    : length(length)
	{
		Place line = first < length ? 0 : first / length;
		unsigned step_lines = step < length ? 0 : step / (unsigned)length;
		place = first - line * length;
		position = origin + (int64_t)line * line_stride + (int64_t)place * place_stride;
		step_places = step - step_lines * length;
		step_items = step_lines * line_stride + (int64_t)step_places * place_stride;
		wrap_items = line_stride - (int64_t)length * place_stride;
	}

	__device__ void advance()
	{
		place += step_places;
		position += step_items;
		if (place >= length) {
			place -= length;
			position += wrap_items;
		}
	}
};
