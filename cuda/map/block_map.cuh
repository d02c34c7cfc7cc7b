/* A map by one block of a batch, whose program has taken its evaluation's place. */
#pragma once

#include <assert.h>

#include "cuda/map/interpreter.cuh"
#include "cuda/runtime/block.cuh"

/* For the program and the areas. The longest program of a batch has 29 KiB. */
struct MapSpace {
	uint4 chunks[40 * KIB / CHUNK_BYTES];
};

/* On the host. The step's `scratch_bytes` become the program's, so that the block need not read
 * the host's memory twice. */
inline void block_map_prepare(step &step)
{
	Translation translation(*step.evaluation, (sizeof(MapSpace) - KIB) / BATCH_WARPS);
	const Program &program = translation.program();
	assert(program.bytes <= batch_room_bytes(step.evaluation) &&
	       program.bytes + program.area_bytes <= sizeof(MapSpace));
	memcpy(const_cast<evaluation *>(step.evaluation), &program, program.bytes);
	step.scratch_bytes = program.bytes;
}

static __device__ __noinline__ void block_map(const step &step, MapSpace &space)
{
	unsigned program_chunks = step.scratch_bytes / CHUNK_BYTES;
#pragma unroll 1
	for (unsigned i = threadIdx.x; i < program_chunks; i += BATCH_THREADS)
		space.chunks[i] = reinterpret_cast<const uint4 *>(step.evaluation)[i];
	__syncthreads();
	auto &program = *reinterpret_cast<const Program *>(space.chunks);
	unsigned warps =
		min((unsigned)(sizeof space - program.bytes) / program.area_bytes, BATCH_WARPS);
	if (own_warp() >= warps)
		return;
	char *area = reinterpret_cast<char *>(space.chunks + program_chunks) +
		     own_warp() * program.area_bytes;
	for (unsigned done = own_warp() * program.strip_items; done < step.map.count;
	     done += warps * program.strip_items) {
		unsigned count =
			min((unsigned)step.map.count - done, (unsigned)program.strip_items);
		strip_fetch(program, area, step.map.first + done, count);
		strip_await();
		strip_run(program, area);
		strip_store(program, area, step.map.first + done, count);
	}
}
