/* CUDA as the in-process baseline uses it. Every call exits on an error. */
#pragma once

#include "tests/bench/baseline/cuda_check.h"
#include "tests/bench/work.h"

#define BASELINE_NAME "the in-process baseline"

/* Starts CUDA, with waits that spin. */
cudaStream_t device_start(void);

void *pinned_alloc(size_t bytes);
void *pinned_copy(const void *data, size_t bytes);
void *device_copy(const void *data, size_t bytes);

/* These do not block, unless the host's memory is pageable. */
void upload(void *device, const void *host, size_t bytes, cudaStream_t stream);
void download(void *host, const void *device, size_t bytes, cudaStream_t stream);

void stream_wait(cudaStream_t stream);

/* For a result on the device. Both block. */
void device_spoil(const struct work *work, void *result);
void device_check(const struct work *work, const void *result);
