/* Copies. A copy engine takes them in turn, whatever their streams' priorities, and no one copy may
 * span two pinned pieces. A kernel has neither limit, but keeps other kernels' reads waiting. */
#include "cuda/block.cuh"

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
	if (batch.count > 1) {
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

} // namespace

cudaError_t kernel_copy_launch(const step &step, cudaStream_t stream)
{
	copy_in_blocks<<<blocks_for(step.bytes, BLOCK_BYTES), BATCH_THREADS, 0, stream>>>(
		static_cast<const char *>(step.in), static_cast<char *>(step.out), step.bytes);
	return cudaGetLastError();
}

cudaError_t transfer_launch(const step &step, cudaStream_t stream)
{
	bool up = step.kind == STEP_UPLOAD;
	auto host = reinterpret_cast<uintptr_t>(up ? step.in : step.out);
	cudaError_t status = cudaSuccess;
	for (uint64_t done = 0; done < step.bytes && status == cudaSuccess;) {
		Batch batch;
		for (batch.count = 0; batch.count < BATCH_PIECES && done < step.bytes;
		     batch.count++) {
			uint64_t bytes = min_u64(step.bytes - done,
						 PIN_PIECE_BYTES - (host + done) % PIN_PIECE_BYTES);
			batch.to[batch.count] = static_cast<char *>(step.out) + done;
			batch.from[batch.count] = static_cast<const char *>(step.in) + done;
			batch.bytes[batch.count] = bytes;
			done += bytes;
		}
		status = batch_launch(batch, up ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost,
				      stream);
	}
	return status;
}
