/* Copies. A copy engine takes them in turn, whatever their streams' priorities, and no one copy may
 * span two pinned pieces. A kernel has neither limit, but keeps other kernels' reads waiting. */
#include "cuda/runtime/block.cuh"

namespace
{

constexpr size_t BATCH_PIECES = 64;

struct Batch {
	void *to[BATCH_PIECES];
	const void *from[BATCH_PIECES];
	size_t bytes[BATCH_PIECES];
	size_t count;
};

cudaError_t batch_launch(const Batch &batch, cudaMemcpyKind kind, cudaStream_t stream)
{
#if CUDART_VERSION >= 13000
	/* Leaves no gaps between the pieces: 10 us less for 8 MB up and down (H200, host-sort). */
	if (batch.count > 1 && kernels_reach_host()) {
		cudaMemcpyAttributes attributes = {};
		attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
		size_t first = 0;
		return cudaMemcpyBatchAsync(batch.to, batch.from, batch.bytes, batch.count,
					    &attributes, &first, 1, stream);
	}
#endif
	cudaError_t status = cudaSuccess;
	for (size_t i = 0; i < batch.count && status == cudaSuccess; i++)
		status = cudaMemcpyAsync(batch.to[i], batch.from[i], batch.bytes[i], kind, stream);
	return status;
}

constexpr uint64_t BLOCK_BYTES = 16 * KIB;

__global__ void copy_in_blocks(const char *in, char *out, uint64_t bytes)
{
	uint64_t first = blockIdx.x * BLOCK_BYTES;
	block_copy(in + first, out + first, min_u64(bytes - first, BLOCK_BYTES));
}

/* A scan's pieces overlap by an item. Left to the copy engine, that sliver slows the upload while
 * another piece comes down: 26.5 ms against 23.1 (H200, host-scan). */
constexpr uint64_t MAX_SLIVER_BYTES = 256;

cudaError_t blocks_launch(const void *in, void *out, uint64_t bytes, cudaStream_t stream)
{
	copy_in_blocks<<<blocks_for(bytes, BLOCK_BYTES), BATCH_THREADS, 0, stream>>>(
		static_cast<const char *>(in), static_cast<char *>(out), bytes);
	return cudaGetLastError();
}

} // namespace

cudaError_t kernel_copy_launch(const step &step, cudaStream_t stream)
{
	return blocks_launch(step.in, step.out, step.bytes, stream);
}

cudaError_t transfer_launch(const step &step, cudaStream_t stream, cudaStream_t sliver_stream)
{
	bool up = step.kind == STEP_UPLOAD;
	auto host = reinterpret_cast<uintptr_t>(up ? step.in : step.out);
	cudaError_t status = cudaSuccess;
	for (uint64_t done = 0; done < step.bytes && status == cudaSuccess;) {
		Batch batch;
		batch.count = 0;
		while (batch.count < BATCH_PIECES && done < step.bytes && status == cudaSuccess) {
			uint64_t bytes = min_u64(step.bytes - done,
						 PIN_PIECE_BYTES - (host + done) % PIN_PIECE_BYTES);
			const void *from = static_cast<const char *>(step.in) + done;
			void *to = static_cast<char *>(step.out) + done;
			done += bytes;
			if (sliver_stream && bytes <= MAX_SLIVER_BYTES && bytes < step.bytes) {
				status = blocks_launch(from, to, bytes, sliver_stream);
				continue;
			}
			batch.to[batch.count] = to;
			batch.from[batch.count] = from;
			batch.bytes[batch.count++] = bytes;
		}
		if (status == cudaSuccess)
			status = batch_launch(batch,
					      up ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost,
					      stream);
	}
	return status;
}
