/* Adding terms to a ledger, by atomics.
 *
 * Atomics on one address queue up, so each block keeps cells of its own in shared memory, and adds
 * those to the ledger as it ends. If there is no room for all cells, the block's first items claim
 * what there is. A cell that many items share is most likely among those. */
#include "cuda/scatter/terms.cuh"

namespace
{

constexpr unsigned SHARED_BYTES = 48 * KIB, MAX_TAGGED_CELLS = 2048;

/* Blocks that take more items flush fewer cells in all, but must still fill the GPU. A histogram
 * of 2^26 singles takes 152 us with 2^14 for each, 134 with 2^15 and 122 with these (H200). */
constexpr uint64_t MAX_BLOCK_ITEMS = 1 << 16, ENOUGH_BLOCKS = 512;

template <typename Finder, unsigned COUNT>
__device__ __forceinline__ void cells_find(const Deposit &deposit, const Finder &finder,
					   DepositTile tile, uint32_t (&ret_cells)[COUNT])
{
	if (deposit.is_flat) {
		finder.find(deposit, tile, ret_cells);
	} else if (!Finder::EDGE_BYTES && deposit.has_narrow_rows) {
		row_cells_find(deposit, tile, ret_cells);
	} else {
#pragma unroll
		for (unsigned k = 0; k < COUNT; k++)
			ret_cells[k] = cell_of_item(deposit, tile.first + tile(k));
	}
#pragma unroll
	for (unsigned k = 0; k < COUNT; k++)
		if (!tile.has(k))
			ret_cells[k] = NO_CELL;
}

template <unsigned COUNT>
__device__ __forceinline__ void values_load(const Deposit &deposit, DepositTile tile,
					    uint64_t (&ret_bits)[COUNT])
{
	column values = {deposit.values, (dtype)deposit.ledger.dtype, UINT64_MAX};
	unsigned shared_mask = deposit.period - 1, first_shared = deposit.period ? tile.first : 0;
	column_load_each(
		column_part(values, deposit.period ? 0 : tile.first, tile.count),
		[&](unsigned k) { return (first_shared + tile(k)) & shared_mask; }, ret_bits);
	if (values.dtype == DTYPE_BOOL) {
#pragma unroll
		for (uint64_t &bits : ret_bits)
			bits = bits != 0;
	}
}

template <typename Finder, typename Adder>
__global__ __launch_bounds__(DEPOSIT_THREADS,
			     2) void deposit_terms(const __grid_constant__ Deposit deposit,
						   const Watch *watch)
{
	constexpr unsigned COUNT = Adder::ITEMS, TILE_ITEMS = COUNT * DEPOSIT_THREADS;
	extern __shared__ uint64_t deposit_room[];
	if (watch->halted)
		return;
	const ledger &ledger = deposit.ledger;
	uint64_t *after_edges =
		deposit_room + (deposit.stages_edges
					? ((deposit.lines.length + 1) * Finder::EDGE_BYTES + 7) / 8
					: 0);
	const NearCells near = {reinterpret_cast<uint32_t *>(after_edges), deposit.near_cells};
	const Adder adder = {{ledger, near}};
	if (adder.is_needless())
		return;
	uint32_t *tags = &near.limb(Adder::limbs(ledger), 0);
	const bool has_tags = deposit.tag_shift;
	auto near_of = [&](uint32_t cell) { return cell * 0x9e3779b1U >> deposit.tag_shift; };
	auto for_each_near = [&](auto use) {
		for (uint32_t own = threadIdx.x; own < near.count; own += DEPOSIT_THREADS)
			if (uint32_t cell = has_tags ? tags[own] : own; cell != NO_CELL)
				use(own, cell);
	};

	const Finder finder(deposit, deposit_room);
	for (uint32_t i = threadIdx.x; i < Adder::limbs(ledger) * near.count; i += DEPOSIT_THREADS)
		near.limbs[i] = 0;
	for (uint32_t i = threadIdx.x; has_tags && i < near.count; i += DEPOSIT_THREADS)
		tags[i] = NO_CELL;
	__syncthreads();

	/* The last items win where they meet, so they go first and spare the others their atomics.
	 */
	uint64_t block = ledger.kind == TERM_LAST ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
	uint64_t first = block * deposit.block_items;
	const unsigned count = min_u64(deposit.count - first, deposit.block_items);
	first += deposit.first;
	for (unsigned done = 0; done < count; done += TILE_ITEMS) {
		DepositTile tile = {first + done, min(count - done, TILE_ITEMS)};
		if (threadIdx.x == 0 && deposit.is_flat && count - done >= 2 * TILE_ITEMS) {
			column_prefetch(deposit.indices.items, deposit.indices.dtype,
					tile.first + TILE_ITEMS, TILE_ITEMS);
			if (deposit.values && !deposit.period)
				column_prefetch(deposit.values, (dtype)ledger.dtype,
						tile.first + TILE_ITEMS, TILE_ITEMS);
		}
		uint64_t bits[COUNT] = {}, peeked[COUNT];
		uint32_t cells[COUNT];
		if (Adder::READS_VALUES && deposit.values)
			values_load(deposit, tile, bits);
		cells_find(deposit, finder, tile, cells);
		if (Adder::READS_VALUES && deposit.skips_nan) {
#pragma unroll
			for (unsigned k = 0; k < COUNT; k++)
				if (bits_are_nan(bits[k], &deposit.rule))
					cells[k] = NO_CELL;
		}
		adder.make(deposit, tile, bits);
		if (done == 0) {
#pragma unroll
			for (uint32_t cell : cells)
				if (has_tags && cell != NO_CELL)
					atomicCAS(&tags[near_of(cell)], NO_CELL, cell);
			__syncthreads();
			for_each_near(
				[&](uint32_t own, uint32_t cell) { adder.prepare(own, cell); });
			__syncthreads();
		}
		if (!has_tags) {
#pragma unroll
			for (unsigned k = 0; k < COUNT; k++)
				if (cells[k] != NO_CELL)
					adder.add_near(cells[k], bits[k]);
			continue;
		}
		bool is_far[COUNT];
#pragma unroll
		for (unsigned k = 0; k < COUNT; k++) {
			is_far[k] = cells[k] != NO_CELL && tags[near_of(cells[k])] != cells[k];
			peeked[k] = is_far[k] ? adder.peek(cells[k]) : 0;
		}
#pragma unroll
		for (unsigned k = 0; k < COUNT; k++) {
			if (is_far[k])
				adder.add_far(cells[k], bits[k], peeked[k]);
			else if (cells[k] != NO_CELL)
				adder.add_near(near_of(cells[k]), bits[k]);
		}
	}
	__syncthreads();
	for_each_near([&](uint32_t own, uint32_t cell) { adder.flush(own, cell); });
}

constexpr unsigned SPAN_ITEMS = 8, SPAN_TILES = 8;

__global__ void widen_span(const __grid_constant__ Deposit deposit, const Watch *watch)
{
	constexpr unsigned TILE_ITEMS = SPAN_ITEMS * DEPOSIT_THREADS;
	if (watch->halted)
		return;
	uint64_t first = (uint64_t)blockIdx.x * SPAN_TILES * TILE_ITEMS;
	uint64_t end = min_u64(span_items(&deposit), first + SPAN_TILES * TILE_ITEMS);
	uint32_t span[2] = {};
	for (; first < end; first += TILE_ITEMS) {
		uint64_t bits[SPAN_ITEMS];
		values_load(deposit,
			    {deposit.first + first, (unsigned)min_u64(end - first, TILE_ITEMS)},
			    bits);
		values_widen((dtype)deposit.ledger.dtype, bits);
#pragma unroll
		for (uint64_t own : bits)
			span_take(&deposit, term_value(own, DTYPE_FLOAT64), span);
	}
	span_join(deposit.ledger, span);
}

template <typename Finder, typename Adder>
cudaError_t launch_as(Deposit deposit, const Watch *watch, cudaStream_t stream)
{
	constexpr unsigned TILE_ITEMS = Adder::ITEMS * DEPOSIT_THREADS;
	uint64_t edge_bytes = round_up((deposit.lines.length + 1) * Finder::EDGE_BYTES, 8);
	deposit.stages_edges = edge_bytes && edge_bytes <= SHARED_BYTES / 2;
	if (!deposit.stages_edges)
		edge_bytes = 0;
	uint64_t cell_bytes = Adder::limbs(deposit.ledger) * sizeof(uint32_t);
	deposit.near_cells = deposit.ledger.count;
	if (edge_bytes + deposit.near_cells * cell_bytes > SHARED_BYTES) {
		cell_bytes += sizeof(uint32_t);
		deposit.near_cells = MAX_TAGGED_CELLS;
		while (edge_bytes + deposit.near_cells * cell_bytes > SHARED_BYTES)
			deposit.near_cells /= 2;
		deposit.tag_shift = 32 - log2_up(deposit.near_cells);
	}
	deposit.block_items = min_u64(round_up(divide_up(deposit.count, ENOUGH_BLOCKS), TILE_ITEMS),
				      MAX_BLOCK_ITEMS);
	deposit_terms<Finder, Adder>
		<<<divide_up(deposit.count, deposit.block_items), DEPOSIT_THREADS,
		   edge_bytes + deposit.near_cells * cell_bytes, stream>>>(deposit, watch);
	return cudaGetLastError();
}

template <typename Finder>
cudaError_t launch_with(const Deposit &deposit, const Watch *watch, cudaStream_t stream)
{
	term_kind kind = (term_kind)deposit.ledger.kind;
	if (kind == TERM_ONE && !deposit.skips_nan)
		return launch_as<Finder, Counts>(deposit, watch, stream);
	if (kind == TERM_REAL)
		return launch_as<Finder, RealSums>(deposit, watch, stream);
	return term_is_summed(kind) ? launch_as<Finder, Sums>(deposit, watch, stream)
				    : launch_as<Finder, Maxima>(deposit, watch, stream);
}

} // namespace

cudaError_t deposit_launch(const step &step, const Watch *watch, cudaStream_t stream)
{
	const deposit_step &asked = step.deposit;
	/* The general way also serves bins that 32 bits cannot count. */
	bool has_bins = asked.edges && asked.lines.length <= INT32_MAX;
	uint64_t width = asked.lines.outer * asked.lines.inner;
	Deposit deposit = {asked,
			   step.in,
			   ledger_rule(&asked.ledger),
			   Divisor<uint64_t>::of(asked.lines.inner),
			   Divisor<uint64_t>::of(asked.indices.count),
			   Divisor<uint32_t>::of(min_u64(asked.lines.inner, UINT32_MAX)),
			   Divisor<uint32_t>::of(min_u64(asked.indices.count, UINT32_MAX)),
			   width == 1 && (has_bins || !asked.edges),
			   !asked.edges && width * asked.indices.count <= UINT32_MAX};
	if (asked.ledger.kind == TERM_SPAN) {
		uint64_t blocks =
			divide_up(span_items(&asked), SPAN_TILES * SPAN_ITEMS * DEPOSIT_THREADS);
		widen_span<<<blocks, DEPOSIT_THREADS, 0, stream>>>(deposit, watch);
		return cudaGetLastError();
	}
	if (!has_bins)
		return launch_with<IndexFinder>(deposit, watch, stream);
	bool fit_singles =
		asked.indices.dtype == DTYPE_FLOAT32 || dtype_bytes(asked.indices.dtype) <= 2;
	return fit_singles ? launch_with<BinFinder<float>>(deposit, watch, stream)
			   : launch_with<BinFinder<double>>(deposit, watch, stream);
}
