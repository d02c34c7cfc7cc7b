/* Allocates, copies and waits for the in-process baseline. */
#include "tests/bench/baseline/device.h"

#include "proto/base/base.h"
#include "tests/bench/alloc.h"
#include "tests/bench/parallel.h"

cudaStream_t device_start(void)
{
	cudaStream_t stream;
	cuda_check(cudaSetDeviceFlags(cudaDeviceScheduleSpin), "start CUDA");
	cuda_check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "make a stream");
	return stream;
}

void *pinned_alloc(size_t bytes)
{
	void *memory;
	cuda_check(cudaHostAlloc(&memory, bytes, cudaHostAllocDefault), "allocate pinned memory");
	return memory;
}

void *pinned_copy(const void *data, size_t bytes)
{
	return parallel_copy(pinned_alloc(bytes), data, bytes);
}

void *device_copy(const void *data, size_t bytes)
{
	void *memory = device_alloc(bytes);
	upload(memory, data, bytes, NULL);
	stream_wait(NULL);
	return memory;
}

void upload(void *device, const void *host, size_t bytes, cudaStream_t stream)
{
	cuda_check(cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, stream), "upload");
}

void download(void *host, const void *device, size_t bytes, cudaStream_t stream)
{
	cuda_check(cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, stream),
		   "download");
}

void stream_wait(cudaStream_t stream)
{
	cuda_check(cudaStreamSynchronize(stream), "finish the job");
}

void device_spoil(const struct work *work, void *result)
{
	AUTO_FREE void *spoiled = alloc_or_exit(work->bytes);
	work_spoil(work, spoiled);
	upload(result, spoiled, work->bytes, NULL);
	stream_wait(NULL);
}

void device_check(const struct work *work, const void *result)
{
	AUTO_FREE void *found = alloc_or_exit(work->bytes);
	download(found, result, work->bytes, NULL);
	stream_wait(NULL);
	work_check(work, found, BASELINE_NAME);
}
