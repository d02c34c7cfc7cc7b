/* How terms join a block's own cells, which are near, and the ledger's, which are far.
 *
 * Shared memory has quick atomics only for 32 bits, so a near cell is several such limbs, which lie
 * in planes. Each struct tells how many limbs it needs and how many items a thread takes at once.
 * `make` turns their values into what the adding takes. `peek` reads what a far cell's term depends
 * on, for all those items before any is added. */
#pragma once

#include "cuda/scatter/cells.cuh"

using Wide = unsigned long long;

struct NearCells {
	uint32_t *limbs;
	uint32_t count;

	__device__ uint32_t &limb(unsigned plane, uint32_t cell) const
	{
		return limbs[plane * count + cell];
	}
	__device__ uint64_t two_limbs(unsigned plane, uint32_t cell) const
	{
		return (uint64_t)limb(plane + 1, cell) << 32 | limb(plane, cell);
	}

	/* Whoever makes a limb overflow carries on, so the sum is right once all have ended. */
	template <unsigned LIMBS, typename Term>
	__device__ __forceinline__ void add(uint32_t cell, Term term) const
	{
		uint32_t carry = 0;
#pragma unroll
		for (unsigned plane = 0; plane < LIMBS; plane++) {
			uint32_t part = (uint32_t)(term >> 32 * plane) + carry;
			carry = part < carry;
			if (part)
				carry = atomicAdd(&limb(plane, cell), part) + part < part;
		}
	}
};

__device__ inline void word_add(const ledger &ledger, uint32_t cell, uint64_t term)
{
	if (ledger.bytes == 4)
		atomicAdd(static_cast<uint32_t *>(ledger.words) + cell, (uint32_t)term);
	else
		atomicAdd(static_cast<Wide *>(ledger.words) + cell, (Wide)term);
}

__device__ inline void word_raise(const ledger &ledger, void *words, uint32_t cell, uint64_t term)
{
	if (ledger.bytes == 4)
		atomicMax(static_cast<uint32_t *>(words) + cell, (uint32_t)term);
	else
		atomicMax(static_cast<Wide *>(words) + cell, (Wide)term);
}

/* A single that is not far below its scale has no low half. */
__device__ inline void halves_add(const ledger &ledger, uint32_t cell, Wide high, Wide low)
{
	Wide *lows = reinterpret_cast<Wide *>(ledger_lows(&ledger));
	if (low)
		high += atomicAdd(lows + cell, low) + low < low;
	if (high)
		atomicAdd(static_cast<Wide *>(ledger.words) + cell, high);
}

/* Widens the ledger's span by those of a whole warp's threads. */
__device__ __forceinline__ void span_join(const ledger &ledger, uint32_t (&span)[2])
{
#pragma unroll
	for (unsigned side = 0; side < 2; side++) {
		for (unsigned distance = 1; distance < WARP_THREADS; distance *= 2)
			span[side] =
				max(span[side], __shfl_xor_sync(WHOLE_WARP, span[side], distance));
		uint32_t *known = ledger_span(&ledger) + side;
		if (own_lane() == 0 && span[side] > *known)
			atomicMax(known, span[side]);
	}
}

/* Turns values into the bits of doubles, with one branch on their dtype for all. */
template <unsigned COUNT>
__device__ __forceinline__ void values_widen(dtype dtype, uint64_t (&bits)[COUNT])
{
	if (dtype == DTYPE_FLOAT32) {
#pragma unroll
		for (uint64_t &own : bits)
			own = bits_of_real(term_value(own, DTYPE_FLOAT32));
	} else if (dtype != DTYPE_FLOAT64) {
#pragma unroll
		for (uint64_t &own : bits)
			own = bits_of_real(term_value(own, dtype));
	}
}

struct Terms {
	static constexpr unsigned ITEMS = 4;
	static constexpr bool READS_VALUES = true;
	const struct ledger &ledger;
	NearCells near;

	__device__ bool is_needless() const
	{
		return false;
	}
	template <unsigned COUNT>
	__device__ void make(const Deposit &, DepositTile, uint64_t (&)[COUNT]) const
	{
	}
	__device__ void prepare(uint32_t, uint32_t) const
	{
	}
	__device__ uint64_t peek(uint32_t) const
	{
		return 0;
	}
};

/* For TERM_ONE, where no item is skipped. */
struct Counts : Terms {
	static constexpr unsigned ITEMS = 8;
	static constexpr bool READS_VALUES = false;

	__host__ __device__ static unsigned limbs(const struct ledger &)
	{
		return 1;
	}
	__device__ void add_near(uint32_t own, uint64_t) const
	{
		atomicAdd(&near.limb(0, own), 1U);
	}
	__device__ void add_far(uint32_t cell, uint64_t, uint64_t) const
	{
		word_add(ledger, cell, 1);
	}
	__device__ void flush(uint32_t own, uint32_t cell) const
	{
		if (uint32_t count = near.limb(0, own))
			word_add(ledger, cell, count);
	}
};

struct Sums : Terms {
	__host__ __device__ static unsigned limbs(const struct ledger &ledger)
	{
		return ledger.bytes / 4;
	}
	__device__ void make(const Deposit &, DepositTile, uint64_t (&bits)[ITEMS]) const
	{
#pragma unroll
		for (uint64_t &own : bits)
			own = ledger.kind == TERM_ONE ? 1 : own;
	}
	__device__ void add_near(uint32_t own, uint64_t term) const
	{
		if (ledger.bytes == 4)
			near.add<1>(own, term);
		else
			near.add<2>(own, term);
	}
	__device__ void add_far(uint32_t cell, uint64_t term, uint64_t) const
	{
		word_add(ledger, cell, term);
	}
	__device__ void flush(uint32_t own, uint32_t cell) const
	{
		if (uint64_t sum = ledger.bytes == 4 ? near.limb(0, own) : near.two_limbs(0, own))
			word_add(ledger, cell, sum);
	}
};

/* A wide near cell takes two planes as one word, and a third with the high half of the greatest
 * term so far. That spares most terms the slow atomic. */
struct Maxima : Terms {
	void *words = ledger.kind == TERM_SCALE ? ledger_scales(&ledger) : ledger.words;

	__host__ __device__ static unsigned limbs(const struct ledger &ledger)
	{
		return ledger.bytes == 4 ? 1 : 3;
	}
	__device__ bool is_needless() const
	{
		return ledger.kind == TERM_SCALE && ledger_common_scale(&ledger);
	}
	__device__ __forceinline__ void make(const Deposit &deposit, DepositTile tile,
					     uint64_t (&bits)[ITEMS]) const
	{
		auto make_as = [&](uint8_t kind, uint8_t dtype) {
			struct ledger known = ledger;
			known.kind = kind;
			known.dtype = dtype;
#pragma unroll
			for (unsigned k = 0; k < ITEMS; k++)
				bits[k] = term_of(&known, &deposit.rule, bits[k],
						  tile.first + tile(k));
		};
		/* The common kinds branch once for all items. The rule has the direction. */
		if (ledger.kind == TERM_SCALE) {
			values_widen((dtype)ledger.dtype, bits);
			make_as(TERM_SCALE, DTYPE_FLOAT64);
		} else if (ledger.kind == TERM_LEAST || ledger.kind == TERM_GREATEST) {
			make_as(TERM_GREATEST, ledger.dtype);
		} else {
			make_as(ledger.kind, DTYPE_FLOAT64);
		}
	}
	/* Words only grow, so a stale one does no harm. */
	__device__ uint64_t peek(uint32_t cell) const
	{
		return ledger.bytes == 4 ? static_cast<uint32_t *>(words)[cell]
					 : static_cast<uint64_t *>(words)[cell];
	}
	__device__ void add_near(uint32_t own, uint64_t term) const
	{
		uint32_t high = term >> 32;
		if (ledger.bytes == 4)
			atomicMax(&near.limb(0, own), (uint32_t)term);
		else if (atomicMax(&near.limb(2, own), high) <= high)
			atomicMax(reinterpret_cast<Wide *>(near.limbs) + own, (Wide)term);
	}
	__device__ void add_far(uint32_t cell, uint64_t term, uint64_t peeked) const
	{
		if (term > peeked)
			word_raise(ledger, words, cell, term);
	}
	__device__ void flush(uint32_t own, uint32_t cell) const
	{
		uint64_t term = ledger.bytes == 4 ? near.limb(0, own)
						  : reinterpret_cast<Wide *>(near.limbs)[own];
		if (term)
			add_far(cell, term, peek(cell));
	}
};

/* A near cell has a copy of its scale after its four limbs. */
struct RealSums : Terms {
	static constexpr unsigned SCALE_PLANE = 4;
	unsigned common_scale = ledger_common_scale(&ledger);

	__host__ __device__ static unsigned limbs(const struct ledger &)
	{
		return SCALE_PLANE + 1;
	}
	__device__ void make(const Deposit &, DepositTile, uint64_t (&bits)[ITEMS]) const
	{
		values_widen((dtype)ledger.dtype, bits);
	}
	__device__ uint64_t peek(uint32_t cell) const
	{
		return common_scale ? common_scale : ledger_scales(&ledger)[cell];
	}
	__device__ void prepare(uint32_t own, uint32_t cell) const
	{
		near.limb(SCALE_PLANE, own) = peek(cell);
	}
	__device__ void add_near(uint32_t own, uint64_t bits) const
	{
		unsigned scale = common_scale ? common_scale : near.limb(SCALE_PLANE, own);
		near.add<SCALE_PLANE>(own,
				      real_term(&ledger, term_value(bits, DTYPE_FLOAT64), scale));
	}
	__device__ void add_far(uint32_t cell, uint64_t bits, uint64_t scale) const
	{
		unsigned __int128 term = real_term(&ledger, term_value(bits, DTYPE_FLOAT64), scale);
		halves_add(ledger, cell, term >> 64, term);
	}
	__device__ void flush(uint32_t own, uint32_t cell) const
	{
		halves_add(ledger, cell, near.two_limbs(2, own), near.two_limbs(0, own));
	}
};
