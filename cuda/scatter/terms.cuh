/* How terms join a block's own cells, which are near, and the ledger's, which are far.
 *
 * Shared memory has quick atomics only for 32 bits, so a near cell is several such limbs, which lie
 * in planes. Each struct tells how many limbs it needs and how many items a thread takes at once.
 * `peek` reads what a far cell's term depends on, for all those items before any is added. */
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

struct Terms {
	static constexpr unsigned ITEMS = 4;
	static constexpr bool READS_VALUES = true;

	__device__ static void prepare(const ledger &, NearCells, uint32_t, uint32_t)
	{
	}
	__device__ static uint64_t peek(const ledger &, uint32_t)
	{
		return 0;
	}
};

/* For TERM_ONE, where no item is skipped. */
struct Counts : Terms {
	static constexpr unsigned ITEMS = 8;
	static constexpr bool READS_VALUES = false;

	__host__ __device__ static unsigned limbs(const ledger &)
	{
		return 1;
	}
	__device__ static void add_near(const Deposit &, NearCells near, uint32_t cell, uint64_t,
					uint64_t)
	{
		atomicAdd(&near.limb(0, cell), 1U);
	}
	__device__ static void add_far(const Deposit &deposit, uint32_t cell, uint64_t, uint64_t,
				       uint64_t)
	{
		word_add(deposit.ledger, cell, 1);
	}
	__device__ static void flush(const ledger &ledger, NearCells near, uint32_t own,
				     uint32_t cell)
	{
		if (uint32_t count = near.limb(0, own))
			word_add(ledger, cell, count);
	}
};

struct Sums : Terms {
	__host__ __device__ static unsigned limbs(const ledger &ledger)
	{
		return ledger.bytes / 4;
	}
	__device__ static uint64_t term(const ledger &ledger, uint64_t bits)
	{
		return ledger.kind == TERM_ONE ? 1 : bits;
	}
	__device__ static void add_near(const Deposit &deposit, NearCells near, uint32_t cell,
					uint64_t bits, uint64_t)
	{
		if (deposit.ledger.bytes == 4)
			near.add<1>(cell, term(deposit.ledger, bits));
		else
			near.add<2>(cell, term(deposit.ledger, bits));
	}
	__device__ static void add_far(const Deposit &deposit, uint32_t cell, uint64_t bits,
				       uint64_t, uint64_t)
	{
		word_add(deposit.ledger, cell, term(deposit.ledger, bits));
	}
	__device__ static void flush(const ledger &ledger, NearCells near, uint32_t own,
				     uint32_t cell)
	{
		if (uint64_t sum = ledger.bytes == 4 ? near.limb(0, own) : near.two_limbs(0, own))
			word_add(ledger, cell, sum);
	}
};

/* A wide near cell takes two planes as one word, and a third with the high half of the greatest
 * term so far. That spares most terms the slow atomic. */
struct Maxima : Terms {
	__host__ __device__ static unsigned limbs(const ledger &ledger)
	{
		return ledger.bytes == 4 ? 1 : 3;
	}
	__device__ static void *words(const ledger &ledger)
	{
		return ledger.kind == TERM_SCALE ? ledger_scales(&ledger) : ledger.words;
	}
	/* Words only grow, so a stale one does no harm. */
	__device__ static uint64_t peek(const ledger &ledger, uint32_t cell)
	{
		return ledger.bytes == 4 ? static_cast<uint32_t *>(words(ledger))[cell]
					 : static_cast<uint64_t *>(ledger.words)[cell];
	}
	__device__ static void raise(const ledger &ledger, uint32_t cell, uint64_t term,
				     uint64_t peeked)
	{
		if (term <= peeked)
			return;
		if (ledger.bytes == 4)
			atomicMax(static_cast<uint32_t *>(words(ledger)) + cell, (uint32_t)term);
		else
			atomicMax(static_cast<Wide *>(ledger.words) + cell, (Wide)term);
	}
	__device__ static void add_near(const Deposit &deposit, NearCells near, uint32_t cell,
					uint64_t bits, uint64_t position)
	{
		uint64_t term = term_of(&deposit.ledger, &deposit.rule, bits, position);
		uint32_t high = term >> 32;
		if (deposit.ledger.bytes == 4)
			atomicMax(&near.limb(0, cell), (uint32_t)term);
		else if (atomicMax(&near.limb(2, cell), high) <= high)
			atomicMax(reinterpret_cast<Wide *>(near.limbs) + cell, (Wide)term);
	}
	__device__ static void add_far(const Deposit &deposit, uint32_t cell, uint64_t bits,
				       uint64_t position, uint64_t peeked)
	{
		raise(deposit.ledger, cell, term_of(&deposit.ledger, &deposit.rule, bits, position),
		      peeked);
	}
	__device__ static void flush(const ledger &ledger, NearCells near, uint32_t own,
				     uint32_t cell)
	{
		uint64_t term = ledger.bytes == 4 ? near.limb(0, own)
						  : reinterpret_cast<Wide *>(near.limbs)[own];
		if (term)
			raise(ledger, cell, term, peek(ledger, cell));
	}
};

/* A near cell has a copy of its scale after its four limbs. */
struct RealSums : Terms {
	static constexpr unsigned SCALE_PLANE = 4;

	__host__ __device__ static unsigned limbs(const ledger &)
	{
		return SCALE_PLANE + 1;
	}
	__device__ static uint64_t peek(const ledger &ledger, uint32_t cell)
	{
		return ledger_scales(&ledger)[cell];
	}
	__device__ static void prepare(const ledger &ledger, NearCells near, uint32_t own,
				       uint32_t cell)
	{
		near.limb(SCALE_PLANE, own) = peek(ledger, cell);
	}
	__device__ static unsigned __int128 term(const ledger &ledger, uint64_t bits,
						 unsigned scale)
	{
		return real_term(&ledger, term_value(bits, (dtype)ledger.dtype), scale);
	}
	/* A single that is not far below its cell's scale has no low half. */
	__device__ static void halves_add(const ledger &ledger, uint32_t cell, Wide high, Wide low)
	{
		if (low)
			high += atomicAdd(reinterpret_cast<Wide *>(ledger_lows(&ledger)) + cell,
					  low) +
					low <
				low;
		if (high)
			atomicAdd(static_cast<Wide *>(ledger.words) + cell, high);
	}
	__device__ static void add_near(const Deposit &deposit, NearCells near, uint32_t cell,
					uint64_t bits, uint64_t)
	{
		near.add<SCALE_PLANE>(cell,
				      term(deposit.ledger, bits, near.limb(SCALE_PLANE, cell)));
	}
	__device__ static void add_far(const Deposit &deposit, uint32_t cell, uint64_t bits,
				       uint64_t, uint64_t scale)
	{
		unsigned __int128 whole = term(deposit.ledger, bits, scale);
		halves_add(deposit.ledger, cell, whole >> 64, whole);
	}
	__device__ static void flush(const ledger &ledger, NearCells near, uint32_t own,
				     uint32_t cell)
	{
		halves_add(ledger, cell, near.two_limbs(2, own), near.two_limbs(0, own));
	}
};
