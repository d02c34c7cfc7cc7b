/* How a strided copy is divided into boxes, and how a block's threads go through one.
 *
 * A box is a range of each axis. A line is a part of a box that lies together in memory, and may
 * span several axes. The image is the box in shared memory, laid out as in the output but without
 * most of the gaps. An item's slot is its offset in the image, and agrees with its address in the
 * output modulo CHUNK_BYTES. So the image is written out in aligned chunks, with no shifting. */
#pragma once

#include "cuda/move/boxes.cuh"
#include "cuda/runtime/divisor.cuh"

/* For loops that seldom go round more than once. The host's compiler has no such pragma. */
#ifdef __CUDA_ARCH__
#define KEEP_ROLLED _Pragma("unroll 1")
#else
#define KEEP_ROLLED
#endif

constexpr unsigned ALL_BANKS_BYTES = 128;

/* An image has fewer than 2^16 items, so no more of its axes than this are longer than 1. */
constexpr unsigned MAX_BOX_AXES = 15;

/* The input is read in words. Each holds one item, or several of 1 or 2 bytes. */
__host__ __device__ constexpr unsigned word_bytes(unsigned item_bytes)
{
	return item_bytes < 4 ? 4 : item_bytes;
}

/* What a thread reads before it waits. Half as much gave 0.64 of a plain copy for a transpose of
 * uint8 with odd sides, against 0.75 (H200). */
constexpr unsigned THREAD_BYTES = 128, MAX_JUMPS = THREAD_BYTES / sizeof(uint32_t);

__host__ __device__ constexpr unsigned most_jumps(unsigned item_bytes)
{
	return THREAD_BYTES / word_bytes(item_bytes);
}

/* A place in global memory and in the image, or the distance between two. */
struct BoxPlace {
	int64_t offset;
	int slot;
};

/* The lines of one side. */
struct BoxLines {
	unsigned count;
	BoxPlace outer_stride;

	/* Their other axes, from the innermost. */
	unsigned inner_ndim;
	Divisor<uint32_t> lengths[MAX_BOX_AXES];
	BoxPlace strides[MAX_BOX_AXES];

	__host__ __device__ BoxPlace start_of(unsigned line) const
	{
		BoxPlace start = {0, 0};
		KEEP_ROLLED
		for (unsigned axis = 0; axis < inner_ndim; axis++) {
			unsigned index;
			line = lengths[axis].divide(line, &index);
			start.offset += index * strides[axis].offset;
			start.slot += (int)index * strides[axis].slot;
		}
		return {start.offset + line * outer_stride.offset,
			start.slot + (int)line * outer_stride.slot};
	}
};

/* A word of the input, and where its items go. Those in gaps, or past the line, are not wanted. */
template <unsigned PACK>
struct BoxWord {
	int64_t offset;
	int slots[PACK];
	unsigned wanted; /* a bit for each */
};

/* The block reads a box in slabs, which are smaller boxes of one word for each thread. All have the
 * same shape, so a thread finds its word in the first slab, and adds a jump for each other one.
 *
 * A word of several items may begin anywhere. Its thread reads the aligned word in which it begins
 * and gets the rest from the next lane, so each line and each warp ends with a spare word. */
struct BoxReading {
	BoxLines lines; /* of a slab */
	Divisor<uint32_t> line_words;

	/* The axes within a line, from the innermost. */
	unsigned ndim;
	struct {
		Divisor<uint32_t> stride;
		unsigned length;
		int pitch; /* its stride in the image */
	} axes[MAX_BOX_AXES];

	/* A slab that would stick out of the box is moved back. Such slabs come last. */
	unsigned slabs, unmoved_slabs;
	BoxPlace jumps[MAX_JUMPS];
	unsigned skew_bits[MAX_JUMPS]; /* by which each jump misses a multiple of 4 bytes */

	/* The input's extent, and the offsets of the boxes whose aligned words lie within it. */
	uintptr_t first_byte, end_byte;
	int64_t first_inner_box, last_inner_box;

	template <unsigned PACK>
	__host__ __device__ BoxWord<PACK> word_of(unsigned thread) const
	{
		unsigned place = 0, line = thread;
		if (PACK > 1)
			line = line_words.divide(thread - thread / WARP_THREADS, &place);
		bool is_used = line < lines.count;
		bool is_spare = PACK > 1 && thread % WARP_THREADS == WARP_THREADS - 1;
		BoxPlace start = lines.start_of(is_used ? line : 0);
		BoxWord<PACK> word = {start.offset + (int64_t)(place * sizeof(uint32_t))};
		word.wanted = is_used && !is_spare ? (1U << PACK) - 1 : 0;
		unsigned rests[PACK];
		for (unsigned i = 0; i < PACK; i++) {
			rests[i] = (place * PACK + i) * (sizeof(uint32_t) / PACK);
			word.slots[i] = start.slot;
		}
		if constexpr (PACK > 1) {
			KEEP_ROLLED
			for (unsigned axis = ndim; axis-- > 0;)
				for (unsigned i = 0; i < PACK; i++) {
					unsigned index =
						axes[axis].stride.divide(rests[i], &rests[i]);
					word.slots[i] += (int)index * axes[axis].pitch;
					if (index >= axes[axis].length)
						word.wanted &= ~(1U << i);
				}
			for (unsigned i = 0; i < PACK; i++)
				if (rests[i])
					word.wanted &= ~(1U << i);
		}
		return word;
	}
};

/* Permutes the words within each ALL_BANKS_BYTES of the image, to spread a warp over the banks. */
struct Swizzle {
	unsigned shift, mask;

	__host__ __device__ unsigned operator()(unsigned slot) const
	{
		return slot ^ (slot >> shift & mask);
	}
};

/* From box to box along one axis. The last box is moved back, so that every box is whole. */
struct BoxSteps {
	Divisor<uint32_t> count;
	uint32_t step;
	uint64_t last_start;
	int64_t in_stride, out_stride;
};

/* The part of an output line that one box writes. A table of these follows the image. */
struct alignas(CHUNK_BYTES) OwnPart {
	int64_t offset;                /* in the output, of the sector in which it begins */
	unsigned slot;                 /* of the same place */
	uint16_t first_byte, end_byte; /* counted from there */
};

struct BoxPlan {
	unsigned boxes, threads, image_bytes, shared_bytes;
	Swizzle swizzle;
	BoxReading reading;

	BoxLines out_lines;
	unsigned line_bytes;

	/* The most chunks in the sectors of an OwnPart: if it may have ragged ends, and if not. */
	Divisor<uint32_t> ragged_chunks, even_chunks;
	bool lines_are_aligned;

	/* Writing parts of sectors is slow: 0.79 of a plain copy, against 0.94 (H200, an unaligned
	 * transpose of float64). So the boxes along an output line may overlap by a sector, and
	 * divide the line where one begins. */
	unsigned cut_mask;  /* SECTOR_BYTES - 1 if they do, or else 0 */
	unsigned line_axis; /* the one in `axes` that goes along those lines, if any does */

	unsigned ndim;
	BoxSteps axes[MAX_DIMS]; /* from the one that changes most often */
};

/* Takes a walk in the output's order, with no negative stride in the output. Returns false if the
 * layout suits no box, as when the items lie far apart. */
bool box_plan_find(const walk &walk, const char *in, const char *out, BoxPlan *ret_plan);
