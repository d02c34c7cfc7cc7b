/* The compiled kernels of the map cases. They move 16 bytes at a time, have all their loads in
 * flight before they compute, and may fuse products with sums. */
#pragma once

#include "tests/bench/kernel/formulas.h"
#include "tests/bench/kernel/work.h"

constexpr uint32_t MAP_THREADS = 256;
constexpr uint32_t MAP_LOADS = 2;

template <typename Item>
struct alignas(16) Packet {
	static constexpr uint32_t COUNT = 16 / sizeof(Item);
	Item items[COUNT];
};

struct Axpy {
	template <typename Item>
	static __device__ Item of(Item x, Item y)
	{
		return Item(AXPY_FACTOR) * x + y;
	}
};

struct Haversine {
	static __device__ float of(float latitude, float longitude)
	{
		float north = sinf((latitude - float(PLACE_LATITUDE)) * 0.5f);
		float east = sinf((longitude - float(PLACE_LONGITUDE)) * 0.5f);
		float cosines = float(PLACE_LATITUDE_COSINE) * cosf(latitude);
		return EARTH_DIAMETER_KM * asinf(sqrtf(north * north + cosines * east * east));
	}
};

/* The compiler drops the loads of the input that this ignores. */
struct Polynomial {
	static __device__ float of(float x, float)
	{
		float value = POLYNOMIAL_COEFFICIENT(0);
#pragma unroll
		for (int term = 1; term <= POLYNOMIAL_DEGREE; term++)
			value = value * x + POLYNOMIAL_COEFFICIENT(term);
		return value;
	}
};

template <typename Formula, typename Item>
__global__ void map_packets(const Packet<Item> *__restrict__ xs,
			    const Packet<Item> *__restrict__ ys, Packet<Item> *__restrict__ results)
{
	uint32_t first = blockIdx.x * MAP_LOADS * MAP_THREADS + threadIdx.x;
	Packet<Item> x[MAP_LOADS], y[MAP_LOADS];
#pragma unroll
	for (uint32_t n = 0; n < MAP_LOADS; n++) {
		x[n] = xs[first + n * MAP_THREADS];
		y[n] = ys[first + n * MAP_THREADS];
	}
#pragma unroll
	for (uint32_t n = 0; n < MAP_LOADS; n++) {
#pragma unroll
		for (uint32_t i = 0; i < Packet<Item>::COUNT; i++)
			x[n].items[i] = Formula::of(x[n].items[i], y[n].items[i]);
		results[first + n * MAP_THREADS] = x[n];
	}
}

/* Every count in use is a whole number of blocks. */
template <typename Formula, typename Item>
void map_launch(const kernel_work &work, void *const inputs[INPUT_COUNT], void *result,
		cudaStream_t stream)
{
	using Packed = Packet<Item>;
	uint32_t blocks = uint32_t(work.count / (Packed::COUNT * MAP_LOADS * MAP_THREADS));
	const void *ys = inputs[INPUT_VALUES] ? inputs[INPUT_VALUES] : inputs[INPUT_ITEMS];
	map_packets<Formula><<<blocks, MAP_THREADS, 0, stream>>>(
		static_cast<const Packed *>(inputs[INPUT_ITEMS]), static_cast<const Packed *>(ys),
		static_cast<Packed *>(result));
}
