/* One item of each step of the general transform, which needs no plan. */
#pragma once

#include "daemon/items/values.h"

ITEM_RULE struct number number_times(struct number a, struct number b)
{
	struct number product = {a.real * b.real - a.imaginary * b.imaginary,
				 a.real * b.imaginary + a.imaginary * b.real};
	return product;
}

/* a + sign * b */
ITEM_RULE struct number number_plus(struct number a, double sign, struct number b)
{
	struct number sum = {a.real + sign * b.real, a.imaginary + sign * b.imaginary};
	return sum;
}

ITEM_RULE struct number number_conjugate(struct number number)
{
	number.imaginary = -number.imaginary;
	return number;
}

/* exp(-2 pi i turns) for 0 <= turns < 1, or with `inverse` its conjugate. Exact at the quarters. */
ITEM_RULE struct number root_of_unity(double turns, bool inverse)
{
	double sine, cosine;
#ifdef __CUDA_ARCH__
	sincospi(2 * turns, &sine, &cosine);
#else
	unsigned quarters = (unsigned)(4 * turns);
	sincos(2 * M_PI * (turns - quarters / 4.0), &sine, &cosine);
	for (; quarters; quarters--) {
		double turned = -sine;
		sine = cosine;
		cosine = turned;
	}
#endif
	struct number root = {cosine, inverse ? sine : -sine};
	return root;
}

ITEM_RULE void butterfly_item(const struct butterfly_step *pass, const void *in, void *out,
			      uint64_t i)
{
	enum dtype dtype = complex_dtype_of(pass->single);
	unsigned stride_log2 = pass->length_log2 - pass->radix_log2;
	uint64_t stride = (uint64_t)1 << stride_log2, span = (uint64_t)1 << pass->span_log2;
	uint64_t row = i >> stride_log2 << pass->length_log2, j = i & (stride - 1),
		 k = j & (span - 1);
	uint64_t from = row + j, to = row + ((j - k) << pass->radix_log2) + k;
	struct number root =
		root_of_unity((double)k / (double)(span << pass->radix_log2), pass->inverse);

	struct number a = number_load(in, dtype, from),
		      b = number_times(number_load(in, dtype, from + stride), root);
	if (pass->radix_log2 == 1) {
		number_store(out, dtype, to, number_plus(a, 1, b));
		number_store(out, dtype, to + span, number_plus(a, -1, b));
		return;
	}
	struct number square = number_times(root, root);
	struct number c = number_times(number_load(in, dtype, from + 2 * stride), square);
	struct number d =
		number_times(number_load(in, dtype, from + 3 * stride), number_times(square, root));
	struct number even = number_plus(a, 1, c), odd = number_plus(b, 1, d);
	struct number even_gap = number_plus(a, -1, c), odd_gap = number_plus(b, -1, d);
	struct number turned = {odd_gap.imaginary, -odd_gap.real};
	double sign = pass->inverse ? -1 : 1;
	number_store(out, dtype, to, number_plus(even, 1, odd));
	number_store(out, dtype, to + span, number_plus(even_gap, sign, turned));
	number_store(out, dtype, to + 2 * span, number_plus(even, -1, odd));
	number_store(out, dtype, to + 3 * span, number_plus(even_gap, -sign, turned));
}

ITEM_RULE bool chirp_is_used(const struct chirp_step *chirp)
{
	return chirp->key.length != (uint64_t)1 << chirp->padded_log2;
}

/* exp(-pi i k^2 / n). The angle is reduced as an integer, where that loses nothing. */
ITEM_RULE struct number chirp_at(const struct chirp_step *chirp, uint64_t k)
{
	uint64_t period = 2 * chirp->key.length;
	// NOLINTNEXTLINE(*DivideZero): no step is empty
	return root_of_unity((double)(k * k % period) / (double)period, chirp->inverse);
}

/* The items from one of a plan's rows to the next, on its real or complex side. */
ITEM_RULE uint64_t plan_pitch(const struct plan_key *key, bool is_real)
{
	return is_real                    ? fft_real_pitch(key->length)
	       : key->kind == FFT_COMPLEX ? key->length
					  : key->length / 2 + 1;
}

ITEM_RULE enum dtype plan_dtype(const struct plan_key *key, bool is_real)
{
	return is_real ? float_dtype_of(key->single) : complex_dtype_of(key->single);
}

ITEM_RULE uint64_t chirp_count(const struct chirp_step *chirp)
{
	const struct plan_key *key = &chirp->key;
	if (chirp->kind == CHIRP_UNPACK)
		return key->batch * plan_pitch(key, key->kind == FFT_TO_REAL);
	return (key->batch + (chirp->kind == CHIRP_PACK && chirp_is_used(chirp)))
	       << chirp->padded_log2;
}

ITEM_RULE struct number chirp_pack(const struct chirp_step *chirp, const void *in, uint64_t row,
				   uint64_t k)
{
	const struct plan_key *key = &chirp->key;
	struct number number = {0, 0};
	if (row == key->batch) {
		uint64_t distance = min_u64(k, ((uint64_t)1 << chirp->padded_log2) - k);
		return distance < key->length ? number_conjugate(chirp_at(chirp, distance))
					      : number;
	}
	if (k >= key->length)
		return number;
	bool is_real = key->kind == FFT_FROM_REAL,
	     mirrored = key->kind == FFT_TO_REAL && 2 * k > key->length;
	number = number_load(in, plan_dtype(key, is_real),
			     row * plan_pitch(key, is_real) + (mirrored ? key->length - k : k));
	if (mirrored)
		number = number_conjugate(number);
	return chirp_is_used(chirp) ? number_times(number, chirp_at(chirp, k)) : number;
}

ITEM_RULE void chirp_item(const struct chirp_step *chirp, const void *in, void *out, uint64_t i)
{
	const struct plan_key *key = &chirp->key;
	enum dtype dtype = complex_dtype_of(key->single);
	uint64_t padded = (uint64_t)1 << chirp->padded_log2, k = i & (padded - 1);
	struct number number = {0, 0};
	if (chirp->kind == CHIRP_PACK) {
		number = chirp_pack(chirp, in, i >> chirp->padded_log2, k);
	} else if (chirp->kind == CHIRP_FILTER) {
		number = number_plus(number, 1 / (double)padded,
				     number_load(in, dtype, key->batch * padded + k));
		number = number_times(number, number_load(in, dtype, i));
	} else {
		uint64_t pitch = plan_pitch(key, key->kind == FFT_TO_REAL), row = i / pitch;
		k = i - row * pitch;
		if (k < key->length)
			number = number_load(in, dtype, row * padded + k);
		if (chirp_is_used(chirp))
			number = number_times(number, chirp_at(chirp, k));
		/* These bins of a real signal are real, and not only nearly so. */
		if (key->kind == FFT_FROM_REAL && (k == 0 || 2 * k == key->length))
			number.imaginary = 0;
		dtype = plan_dtype(key, key->kind == FFT_TO_REAL);
	}
	number_store(out, dtype, i, number);
}
