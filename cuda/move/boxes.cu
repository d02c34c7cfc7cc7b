/* Strided copies of any shape and alignment. A block scatters one box of the input into an image of
 * the output, and writes that out. Both sides of global memory are moved in aligned words, however
 * small the items are. box_plan.cuh defines the terms. */
#include <type_traits>

#include "cuda/move/box_plan.cuh"

namespace
{

/* Where a box is, and the bytes of each output line that are its own before any rounding. */
struct BoxOrigin {
	int64_t in, out;
	int first_byte, end_byte;
	unsigned first_mask, end_mask; /* round those up to sectors, where boxes overlap */
};

__device__ BoxOrigin origin_of(const BoxPlan &plan, unsigned box)
{
	BoxOrigin origin = {0, 0, 0, (int)plan.line_bytes, 0, 0};
#pragma unroll 1
	for (unsigned i = 0; i < plan.ndim; i++) {
		const BoxSteps &axis = plan.axes[i];
		unsigned index;
		box = axis.count.divide(box, &index);
		uint64_t unmoved = (uint64_t)index * axis.step,
			 start = min_u64(unmoved, axis.last_start);
		origin.in += (int64_t)start * axis.in_stride;
		origin.out += (int64_t)start * axis.out_stride;
		if (i != plan.line_axis)
			continue;
		origin.first_byte = (int)(unmoved - start) * (int)axis.out_stride;
		origin.first_mask = index ? plan.cut_mask : 0;
		if (index + 1 < axis.count.value) {
			origin.end_byte = axis.step * (int)axis.out_stride;
			origin.end_mask = plan.cut_mask;
		}
	}
	return origin;
}

/* Whether a word holds several items, and how many it holds. */
template <typename Item>
constexpr bool PACKS = sizeof(Item) < sizeof(uint32_t);

template <typename Item>
constexpr unsigned PACK_OF = word_bytes(sizeof(Item)) / sizeof(Item);

template <typename Item>
using WordOf = std::conditional_t<PACKS<Item>, uint32_t, Item>;

/* In the kernel, slots are addresses in shared memory, which saves an addition for every item. */
template <typename Item>
__device__ Item *at_slot(unsigned slot)
{
	return static_cast<Item *>(__cvta_shared_to_generic(slot));
}

/* The aligned word at this address, with zeros for any items outside the input's extent. */
template <typename Item>
__device__ uint32_t edge_word(const BoxReading &reading, uintptr_t address)
{
	uint32_t word = 0;
#pragma unroll
	for (unsigned byte = 0; byte < sizeof word; byte += sizeof(Item))
		if (address + byte >= reading.first_byte && address + byte < reading.end_byte)
			word |= (uint32_t)__ldg(reinterpret_cast<const Item *>(address + byte))
				<< 8 * byte;
	return word;
}

/* Reads the thread's word of each slab, given where that would be without a jump. The aligned words
 * of an inner box all lie within the input's extent. */
template <typename Item>
__device__ void words_read(const BoxReading &reading, uintptr_t in, bool is_inner,
			   WordOf<Item> *ret_words)
{
	using Word = WordOf<Item>;
	constexpr unsigned JUMPS = most_jumps(sizeof(Item));
	constexpr uintptr_t ALIGN = PACKS<Item> ? -sizeof(Word) : UINTPTR_MAX;
	if (!PACKS<Item> || is_inner) {
#pragma unroll
		for (unsigned k = 0; k < JUMPS; k++)
			ret_words[k] = __ldg(reinterpret_cast<const Word *>(
				(in + reading.jumps[k].offset) & ALIGN));
	} else if constexpr (PACKS<Item>) {
		uintptr_t first = reading.first_byte & ALIGN, last = reading.end_byte & ALIGN;
		Word first_word = edge_word<Item>(reading, first),
		     last_word = edge_word<Item>(reading, last);
#pragma unroll
		for (unsigned k = 0; k < JUMPS; k++) {
			uintptr_t address = (in + reading.jumps[k].offset) & ALIGN;
			ret_words[k] = address == first ? first_word : last_word;
			if (address > first && address < last)
				ret_words[k] = __ldg(reinterpret_cast<const Word *>(address));
		}
	}
	if constexpr (PACKS<Item>) {
#pragma unroll
		for (unsigned k = 0; k < JUMPS; k++)
			ret_words[k] = __funnelshift_r(
				ret_words[k], __shfl_down_sync(WHOLE_WARP, ret_words[k], 1),
				8 * (unsigned)in + reading.skew_bits[k]);
	}
}

template <typename Item, bool SWIZZLES>
__device__ void words_scatter(const BoxPlan &plan, const BoxWord<PACK_OF<Item>> &own,
			      const WordOf<Item> *words)
{
	const BoxReading &reading = plan.reading;
#pragma unroll
	for (unsigned k = 0; k < most_jumps(sizeof(Item)); k++) {
		if (__builtin_expect(k >= reading.unmoved_slabs, 0)) {
			if (k >= reading.slabs)
				break;
			/* A moved slab stores some items for the second time. */
			__syncthreads();
		}
		WordOf<Item> word = words[k];
#pragma unroll
		for (unsigned i = 0; i < PACK_OF<Item>; i++) {
			unsigned slot = own.slots[i] + reading.jumps[k].slot;
			if (SWIZZLES)
				slot = plan.swizzle(slot);
			/* Keeps the slot's arithmetic out of the branch, in which every item would
			 * fetch the plan's constants again. */
			asm volatile("" : "+r"(slot));
			if (own.wanted >> i & 1)
				*at_slot<Item>(slot) = (Item)word;
			if constexpr (PACKS<Item>)
				word >>= 8 * sizeof(Item);
		}
	}
}

template <typename Item>
__device__ void box_read(const BoxPlan &plan, const BoxOrigin &origin, const char *in,
			 unsigned first_slot)
{
	constexpr unsigned PACK = PACK_OF<Item>;
	const BoxReading &reading = plan.reading;
	BoxWord<PACK> own = reading.word_of<PACK>(threadIdx.x);
	for (int &slot : own.slots)
		slot += first_slot;

	WordOf<Item> words[most_jumps(sizeof(Item))];
	bool is_inner = origin.in >= reading.first_inner_box && origin.in <= reading.last_inner_box;
	words_read<Item>(reading, (uintptr_t)in + origin.in + own.offset, is_inner, words);
	if (plan.swizzle.mask)
		words_scatter<Item, true>(plan, own, words);
	else
		words_scatter<Item, false>(plan, own, words);
}

/* `place` is the chunk's slot after swizzling, which has also permuted the chunk's words. */
template <typename Item>
__device__ uint4 chunk_at(unsigned place)
{
	uint4 chunk = *at_slot<uint4>(place / CHUNK_BYTES * CHUNK_BYTES);
	if (sizeof(Item) <= 4 && place & 4)
		chunk = {chunk.y, chunk.x, chunk.w, chunk.z};
	if (sizeof(Item) <= 8 && place & 8)
		chunk = {chunk.z, chunk.w, chunk.x, chunk.y};
	return chunk;
}

__device__ void own_parts_find(const BoxPlan &plan, const BoxOrigin &origin, const char *out,
			       unsigned first_slot, OwnPart *ret_parts)
{
#pragma unroll 1
	for (unsigned i = threadIdx.x; i < plan.out_lines.count; i += blockDim.x) {
		BoxPlace line = plan.out_lines.start_of(i);
		int skew = ((uintptr_t)out + origin.out + line.offset) % SECTOR_BYTES;
		int first = (skew + origin.first_byte + origin.first_mask) & ~origin.first_mask,
		    end = (skew + origin.end_byte + origin.end_mask) & ~origin.end_mask,
		    sector = first & -SECTOR_BYTES;
		ret_parts[i] = {origin.out + line.offset + (sector - skew),
				first_slot + line.slot + (sector - skew),
				(uint16_t)(first - sector), (uint16_t)(end - sector)};
	}
}

/* Left to itself, the compiler would load each field only after it had used the one before. */
__device__ OwnPart part_load(const OwnPart *from)
{
	uint4 bits = *reinterpret_cast<const uint4 *>(from);
	OwnPart part;
	memcpy(&part, &bits, sizeof part);
	return part;
}

template <typename Item>
__device__ void chunks_write(const BoxPlan &plan, const OwnPart *parts,
			     Divisor<uint32_t> part_chunks, char *out)
{
#pragma unroll 2
	for (unsigned i = threadIdx.x; i < plan.out_lines.count * part_chunks.value;
	     i += blockDim.x) {
		unsigned chunk;
		OwnPart part = part_load(parts + part_chunks.divide(i, &chunk));
		unsigned byte = chunk * CHUNK_BYTES;
		if (byte >= part.first_byte && byte + CHUNK_BYTES <= part.end_byte)
			*reinterpret_cast<uint4 *>(out + part.offset + byte) =
				chunk_at<Item>(plan.swizzle(part.slot + byte));
	}
}

/* Writes the piece of a part that begins at *byte and moves past it, if it is wanted and fits. */
template <typename Item, typename Piece>
__device__ void piece_write(const BoxPlan &plan, const OwnPart &part, char *out, bool is_wanted,
			    unsigned *byte)
{
	if (sizeof(Piece) < sizeof(Item) || !is_wanted || *byte + sizeof(Piece) > part.end_byte)
		return;
	unsigned place = plan.swizzle(part.slot + *byte);
	Piece piece;
	if constexpr (sizeof(Piece) > sizeof(uint32_t))
		piece = {*at_slot<uint32_t>(place), *at_slot<uint32_t>(place ^ sizeof(uint32_t))};
	else
		piece = *at_slot<Piece>(place);
	*reinterpret_cast<Piece *>(out + part.offset + *byte) = piece;
	*byte += sizeof(Piece);
}

/* Writes what lies before a part's whole chunks in growing pieces, and what lies after them in
 * shrinking ones, so that every piece is aligned. */
template <typename Item>
__device__ void ragged_ends_write(const BoxPlan &plan, const OwnPart *parts, char *out)
{
#pragma unroll 1
	for (unsigned i = threadIdx.x; i < plan.out_lines.count; i += blockDim.x) {
		OwnPart part = part_load(parts + i);
		unsigned byte = part.first_byte;
		piece_write<Item, uint8_t>(plan, part, out, byte & 1, &byte);
		piece_write<Item, uint16_t>(plan, part, out, byte & 2, &byte);
		piece_write<Item, uint32_t>(plan, part, out, byte & 4, &byte);
		piece_write<Item, uint2>(plan, part, out, byte & 8, &byte);
		byte = max(byte, part.end_byte / CHUNK_BYTES * CHUNK_BYTES);
		piece_write<Item, uint2>(plan, part, out, true, &byte);
		piece_write<Item, uint32_t>(plan, part, out, true, &byte);
		piece_write<Item, uint16_t>(plan, part, out, true, &byte);
		piece_write<Item, uint8_t>(plan, part, out, true, &byte);
	}
}

template <typename Item>
__global__ __launch_bounds__(BLOCK_THREADS, 4) void copy_boxes(const __grid_constant__ BoxPlan plan,
							       const char *in, char *out,
							       const Watch *watch)
{
	extern __shared__ __align__(ALL_BANKS_BYTES) char box_image[];
	auto parts = reinterpret_cast<OwnPart *>(box_image + plan.image_bytes);
	/* Only the writing depends on this, so the reading need not wait for it. */
	bool halted = watch->halted;
	BoxOrigin origin = origin_of(plan, blockIdx.x);
	unsigned first_slot =
		__cvta_generic_to_shared(box_image) + ((uintptr_t)out + origin.out) % CHUNK_BYTES;
	box_read<Item>(plan, origin, in, first_slot);
	own_parts_find(plan, origin, out, first_slot, parts);
	if (__syncthreads_or(halted))
		return;

	bool is_ragged = !plan.lines_are_aligned && !(origin.first_mask && origin.end_mask);
	if (is_ragged && sizeof(Item) < CHUNK_BYTES)
		ragged_ends_write<Item>(plan, parts, out);
	chunks_write<Item>(plan, parts, is_ragged ? plan.ragged_chunks : plan.even_chunks, out);
}

} // namespace

bool boxes_launch(walk walk, const step &step, const Watch *watch, cudaStream_t stream)
{
	auto in = static_cast<const char *>(step.in);
	auto out = static_cast<char *>(step.out);
	for (unsigned i = 0; i < walk.ndim; i++)
		if (walk_axis &axis = walk.axes[i]; axis.out_stride < 0) {
			in += (int64_t)(axis.length - 1) * axis.in_stride;
			out += (int64_t)(axis.length - 1) * axis.out_stride;
			axis = {axis.length, -axis.in_stride, -axis.out_stride};
		}
	BoxPlan plan;
	if (!box_plan_find(walk, in, out, &plan))
		return false;
	with_item(walk.item_bytes, [&](auto item) {
		copy_boxes<decltype(item)><<<plan.boxes, plan.threads, plan.shared_bytes, stream>>>(
			plan, in, out, watch);
		return cudaSuccess;
	});
	return true;
}
