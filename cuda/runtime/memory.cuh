/* Device memory and pinned memory. daemon/backend.h has the contracts. */
#pragma once

#include "cuda/runtime/steps.cuh"

/* Without this call there is no pool, as on a fractional vGPU, and the driver serves each block. */
cudaError_t pool_open(int device, uint64_t floor_bytes);
void pool_close();
uint64_t pool_reserved_bytes();
void pool_grow(uint64_t bytes);
void pool_trim(uint64_t kept_bytes);

int device_memory_new(uint64_t bytes, cudaStream_t stream, void **ret_memory, error *err);
void device_memory_free(void *memory);

int host_pin(void *memory, uint64_t bytes, error *err);
void host_unpin(void *memory);
