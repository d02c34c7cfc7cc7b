/* Prepares, launches and times the baselines of the kernel cases. */
#include "tests/bench/baseline/resident.h"

#include <algorithm>
#include <math.h>
#include <vector>

#include "proto/base/base.h"
#include "tests/bench/baseline/cuda_check.h"
#include "tests/bench/baseline/cufft_check.h"
#include "tests/bench/baseline/resident_cub.cuh"
#include "tests/bench/baseline/resident_maps.cuh"

namespace
{

constexpr uint32_t BLOCK_THREADS = 256;
/* The passes around cuFFT are bound by memory, so each thread keeps several loads in flight. */
constexpr uint32_t LOADS = 4;
/* The spectrum's kernels take two samples or bins at a time. */
constexpr uint32_t FRAME_PAIRS = 512;
constexpr uint32_t POWER_BLOCKS_PER_SM = 4;
constexpr uint64_t RESULT_ALIGNMENT_BYTES = 512;
constexpr size_t COPY_RUNS = 15;

void *host;
cudaStream_t stream;
cudaEvent_t started, ended;
int sm_count;

struct Job {
	const kernel_work *work;
	std::vector<void *> allocations;
	void *inputs[INPUT_COUNT];
	char *results;
	CubOperands cub;
	cufftHandle plan;
	float2 *window;
	float4 *frames;
	float4 *padded;
	double *power_sums;
} job;

__global__ void number_items(int64_t *indices, uint32_t count)
{
	uint32_t i = blockIdx.x * BLOCK_THREADS + threadIdx.x;
	if (i < count)
		indices[i] = i;
}

__global__ void number_segments(const int32_t *offsets, uint32_t segment_count, int32_t *keys,
				uint32_t count)
{
	uint32_t i = blockIdx.x * BLOCK_THREADS + threadIdx.x;
	if (i >= count)
		return;

	uint32_t segment = 0;
	for (uint32_t end = segment_count; end - segment > 1;) {
		uint32_t middle = (segment + end) / 2;
		if (uint32_t(offsets[middle]) <= i)
			segment = middle;
		else
			end = middle;
	}
	keys[i] = int32_t(segment);
}

__global__ void scale(float4 *pairs, uint32_t pair_count, float factor)
{
	uint32_t first = blockIdx.x * LOADS * BLOCK_THREADS + threadIdx.x;
	float4 loaded[LOADS] = {};
#pragma unroll
	for (uint32_t n = 0; n < LOADS; n++)
		if (uint32_t i = first + n * BLOCK_THREADS; i < pair_count)
			loaded[n] = pairs[i];
#pragma unroll
	for (uint32_t n = 0; n < LOADS; n++)
		if (uint32_t i = first + n * BLOCK_THREADS; i < pair_count)
			pairs[i] = {loaded[n].x * factor, loaded[n].y * factor,
				    loaded[n].z * factor, loaded[n].w * factor};
}

/* A block takes one row, and leaves alone the zeros after it. */
__global__ void pad_rows(const float4 *__restrict__ rows, uint32_t row_pairs,
			 float4 *__restrict__ padded, uint32_t padded_pairs)
{
	float4 loaded[LOADS] = {};
#pragma unroll
	for (uint32_t n = 0; n < LOADS; n++)
		if (uint32_t i = threadIdx.x + n * blockDim.x; i < row_pairs)
			loaded[n] = rows[blockIdx.x * row_pairs + i];
#pragma unroll
	for (uint32_t n = 0; n < LOADS; n++)
		if (uint32_t i = threadIdx.x + n * blockDim.x; i < row_pairs)
			padded[blockIdx.x * padded_pairs + i] = loaded[n];
}

/* A block takes LOADS whole frames. */
__global__ void convert_and_window(const short4 *__restrict__ samples,
				   const float2 *__restrict__ window, float4 *__restrict__ frames)
{
	uint32_t first = blockIdx.x * LOADS * FRAME_PAIRS + threadIdx.x;
	float2 weights = window[threadIdx.x];
	short4 loaded[LOADS];
#pragma unroll
	for (uint32_t n = 0; n < LOADS; n++)
		loaded[n] = samples[first + n * FRAME_PAIRS];
#pragma unroll
	for (uint32_t n = 0; n < LOADS; n++)
		frames[first + n * FRAME_PAIRS] = {loaded[n].x * weights.x, loaded[n].y * weights.x,
						   loaded[n].z * weights.y,
						   loaded[n].w * weights.y};
}

/* Many other GPUs cannot hold so many threads, and their compiler refuses to be asked. */
#if __CUDA_ARCH__ == 900
constexpr unsigned LEAST_POWER_BLOCKS = POWER_BLOCKS_PER_SM;
#else
constexpr unsigned LEAST_POWER_BLOCKS = 1;
#endif

/* The blocks take LOADS frames at a time in turn, and a thread keeps the sums of its two bins. */
__global__ __launch_bounds__(FRAME_PAIRS,
			     LEAST_POWER_BLOCKS) void sum_power(const float4 *__restrict__ frames,
								uint32_t frame_count, double *sums)
{
	float even = 0, odd = 0;
	for (uint32_t frame = blockIdx.x * LOADS; frame < frame_count; frame += gridDim.x * LOADS) {
#pragma unroll
		for (uint32_t n = 0; n < LOADS; n++) {
			float4 bins = frames[(frame + n) * FRAME_PAIRS + threadIdx.x];
			even += bins.x * bins.x + bins.y * bins.y;
			odd += bins.z * bins.z + bins.w * bins.w;
		}
	}
	atomicAdd(&sums[2 * threadIdx.x], double(even));
	atomicAdd(&sums[2 * threadIdx.x + 1], double(odd));
}

/* Leaves the sums zeroed for the next run. */
__global__ void take_means(double *sums, uint32_t frame_count, float *means)
{
	means[threadIdx.x] = float(sums[threadIdx.x] / frame_count);
	sums[threadIdx.x] = 0;
}

uint32_t blocks_for(uint64_t count, uint32_t per_block)
{
	return uint32_t(divide_up(count, per_block));
}

template <typename Item>
Item *job_alloc(uint64_t count)
{
	job.allocations.push_back(device_alloc(count * sizeof(Item)));
	return static_cast<Item *>(job.allocations.back());
}

void copy(void *to, const void *from, uint64_t bytes, cudaMemcpyKind kind)
{
	cuda_check(cudaMemcpyAsync(to, from, bytes, kind, stream), "copy");
}

void fill(void *memory, int byte, uint64_t bytes)
{
	cuda_check(cudaMemsetAsync(memory, byte, bytes, stream), "fill device memory");
}

/* The whole device, as planning may queue work on the default stream. */
void finish()
{
	cuda_check(cudaGetLastError(), "launch a kernel");
	cuda_check(cudaDeviceSynchronize(), "finish the baseline's work");
}

template <typename Launch>
uint64_t event_time_ns(Launch launch)
{
	float ms;
	cuda_check(cudaEventRecord(started, stream), "record an event");
	launch();
	cuda_check(cudaEventRecord(ended, stream), "record an event");
	finish();
	cuda_check(cudaEventElapsedTime(&ms, started, ended), "read the events");
	return uint64_t(double(ms) * NS_PER_MS + 0.5);
}

void baseline_open(void *buffer, uint64_t bytes)
{
	host = buffer;
	cuda_check(cudaSetDeviceFlags(cudaDeviceScheduleSpin), "start CUDA");
	cuda_check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "make a stream");
	cuda_check(cudaEventCreate(&started), "make an event");
	cuda_check(cudaEventCreate(&ended), "make an event");
	cuda_check(cudaDeviceGetAttribute(&sm_count, cudaDevAttrMultiProcessorCount, 0),
		   "count the multiprocessors");
	cuda_check(cudaHostRegister(host, bytes, cudaHostRegisterDefault), "pin the buffer");
}

void baseline_close()
{
	cuda_check(cudaHostUnregister(host), "unpin the buffer");
}

void release()
{
	if (job.work && (job.work->rows || kernel_op_is_fftn(job.work->spec.op)))
		cufft_check(cufftDestroy(job.plan), "free the plan");
	for (void *memory : job.allocations)
		cuda_check(cudaFree(memory), "free device memory");
	job = {};
}

uint64_t copy_ns(uint64_t bytes)
{
	char *from = job_alloc<char>(bytes), *to = job_alloc<char>(bytes);
	fill(from, 0x5a, bytes);

	uint64_t times_ns[COPY_RUNS];
	for (uint64_t &ns : times_ns)
		ns = event_time_ns([&] { copy(to, from, bytes, cudaMemcpyDeviceToDevice); });
	release();
	std::sort(times_ns, times_ns + COPY_RUNS);
	return times_ns[COPY_RUNS / 2];
}

void upload(kernel_input input, uint64_t bytes)
{
	job.inputs[input] = job_alloc<char>(bytes);
	copy(job.inputs[input], host, bytes, cudaMemcpyHostToDevice);
	finish();
}

char *result_at(size_t result)
{
	return job.results + result * round_up(job.work->result_bytes, RESULT_ALIGNMENT_BYTES);
}

void cub_prepare(const kernel_work &work)
{
	CubOperands &cub = job.cub;
	uint32_t count = uint32_t(work.count), blocks = blocks_for(count, BLOCK_THREADS);

	cub.items = job.inputs[INPUT_ITEMS];
	cub.offsets = static_cast<int32_t *>(job.inputs[INPUT_OFFSETS]);
	cub.positions = static_cast<int32_t *>(job.inputs[INPUT_POSITIONS]);
	cub.values = static_cast<float *>(job.inputs[INPUT_VALUES]);
	if (kernel_op_is_argsort(work.spec.op)) {
		cub.sorted_keys = job_alloc<char>(work.input_bytes[INPUT_ITEMS]);
		cub.first_indices = job_alloc<int64_t>(count);
		number_items<<<blocks, BLOCK_THREADS, 0, stream>>>(cub.first_indices, count);
	} else if (work.spec.op == KERNEL_SEGSCAN) {
		cub.segment_keys = job_alloc<int32_t>(count);
		number_segments<<<blocks, BLOCK_THREADS, 0, stream>>>(
			cub.offsets, uint32_t(work.segment_count), cub.segment_keys, count);
	} else if (work.spec.op == KERNEL_SELECT) {
		cub.kept_count = job_alloc<int>(1);
	}
	finish();
	cuda_check(cub_launch(work, cub, job.results, stream), "size the scratch");
	/* A null scratch would ask for its size again. */
	cub.scratch = job_alloc<char>(max_u64(cub.scratch_bytes, 1));
}

void spectrum_prepare(const kernel_work &work)
{
	constexpr uint32_t length = 2 * FRAME_PAIRS;
	if (work.spec.length != length || work.rows % LOADS != 0)
		errx(EXIT_FAILURE, "the baseline takes frames of %u, %u at a time", length, LOADS);

	float hann[length];
	for (uint32_t i = 0; i < length; i++)
		hann[i] = float(0.5 - 0.5 * cos(2 * M_PI * i / length));
	job.window = job_alloc<float2>(FRAME_PAIRS);
	job.frames = job_alloc<float4>(work.count / 2);
	job.power_sums = job_alloc<double>(length);
	copy(job.window, hann, sizeof hann, cudaMemcpyHostToDevice);
	fill(job.power_sums, 0, length * sizeof(double));
	finish();
}

/* One plan does all the axes. They come first or last, so the other axes are a single batch. */
void fftn_prepare(const kernel_work &work)
{
	const kernel_shapes &shapes = work.shapes;
	int lengths[MAX_KERNEL_DIMS], rank = int(shapes.axis_count), points = 1;
	for (int i = 0; i < rank; i++)
		points *= lengths[i] = int(shapes.whole[shapes.first_axis + i]);

	int batch = int(work.count / points);
	bool is_strided = shapes.first_axis + shapes.axis_count < shapes.ndim;
	int *embed = is_strided ? lengths : nullptr;
	int stride = is_strided ? batch : 1, distance = is_strided ? 1 : points;
	cufftType type = work.spec.op == KERNEL_RFFTN ? CUFFT_R2C : CUFFT_C2C;
	cufft_check(cufftPlanMany(&job.plan, rank, lengths, embed, stride, distance, embed, stride,
				  distance, type, batch),
		    "plan");
	cufft_check(cufftSetStream(job.plan, stream), "give the plan its stream");
	if (work.spec.padding) {
		job.padded = job_alloc<float4>(work.count / 2);
		fill(job.padded, 0, work.result_bytes);
	}
}

void prepare(const kernel_work *work, size_t result_count)
{
	uint64_t bytes = result_count * round_up(work->result_bytes, RESULT_ALIGNMENT_BYTES);
	job.work = work;
	job.results = job_alloc<char>(bytes);
	fill(job.results, 0xff, bytes);

	if (work->rows) {
		cufft_check(
			cufftPlan1d(&job.plan, int(work->spec.length), CUFFT_C2C, int(work->rows)),
			"plan");
		cufft_check(cufftSetStream(job.plan, stream), "give the plan its stream");
	} else if (kernel_op_is_fftn(work->spec.op)) {
		fftn_prepare(*work);
	} else if (!kernel_op_faces_copy(work->spec.op) && !kernel_op_is_map(work->spec.op)) {
		cub_prepare(*work);
	}
	if (work->spec.op == KERNEL_SPECTRUM)
		spectrum_prepare(*work);
	finish();
}

void transform(void *in, void *out, int direction)
{
	cufft_check(cufftExecC2C(job.plan, static_cast<cufftComplex *>(in),
				 static_cast<cufftComplex *>(out), direction),
		    "transform");
}

/* Every length in use is even. */
void inverse_launch(const kernel_work &work, void *result)
{
	uint32_t pair_count = uint32_t(work.count / 2);
	transform(job.inputs[INPUT_ITEMS], result, CUFFT_INVERSE);
	scale<<<blocks_for(pair_count, LOADS * BLOCK_THREADS), BLOCK_THREADS, 0, stream>>>(
		static_cast<float4 *>(result), pair_count, 1.0f / float(work.spec.length));
}

void fftn_launch(const kernel_work &work, void *result)
{
	void *items = job.inputs[INPUT_ITEMS];
	if (work.spec.padding) {
		uint32_t padded_pairs = uint32_t(work.spec.length / 2);
		pad_rows<<<uint32_t(work.shapes.in[0]), blocks_for(padded_pairs, LOADS), 0,
			   stream>>>(static_cast<float4 *>(items), uint32_t(work.shapes.in[1] / 2),
				     job.padded, padded_pairs);
		items = job.padded;
	}
	transform(items, result, CUFFT_FORWARD);
}

void spectrum_launch(const kernel_work &work, void *result)
{
	uint32_t frame_count = uint32_t(work.rows);
	convert_and_window<<<frame_count / LOADS, FRAME_PAIRS, 0, stream>>>(
		static_cast<short4 *>(job.inputs[INPUT_ITEMS]), job.window, job.frames);
	transform(job.frames, job.frames, CUFFT_FORWARD);
	sum_power<<<sm_count * POWER_BLOCKS_PER_SM, FRAME_PAIRS, 0, stream>>>(
		job.frames, frame_count, job.power_sums);
	take_means<<<1, 2 * FRAME_PAIRS, 0, stream>>>(job.power_sums, frame_count,
						      static_cast<float *>(result));
}

void launch(const kernel_work &work, void *result)
{
	switch (work.spec.op) {
	case KERNEL_INTERVAL:
	case KERNEL_SCAN_ANY:
		return copy(result, job.inputs[INPUT_ITEMS], work.result_bytes,
			    cudaMemcpyDeviceToDevice);
	case KERNEL_FFT:
		return transform(job.inputs[INPUT_ITEMS], result, CUFFT_FORWARD);
	case KERNEL_IFFT:
		return inverse_launch(work, result);
	case KERNEL_FFTN:
		return fftn_launch(work, result);
	case KERNEL_RFFTN:
		return cufft_check(cufftExecR2C(job.plan,
						static_cast<cufftReal *>(job.inputs[INPUT_ITEMS]),
						static_cast<cufftComplex *>(result)),
				   "transform");
	case KERNEL_SPECTRUM:
		return spectrum_launch(work, result);
	case KERNEL_AXPY_F32:
		return map_launch<Axpy, float>(work, job.inputs, result, stream);
	case KERNEL_AXPY_F64:
		return map_launch<Axpy, double>(work, job.inputs, result, stream);
	case KERNEL_HAVERSINE:
		return map_launch<Haversine, float>(work, job.inputs, result, stream);
	case KERNEL_POLYNOMIAL:
		return map_launch<Polynomial, float>(work, job.inputs, result, stream);
	default:
		return cuda_check(cub_launch(work, job.cub, result, stream), "run the baseline");
	}
}

uint64_t run_ns(size_t result)
{
	void *memory = result_at(result);
	return event_time_ns([&] { launch(*job.work, memory); });
}

void download(size_t result)
{
	copy(host, result_at(result), job.work->result_bytes, cudaMemcpyDeviceToHost);
	finish();
}

} // namespace

extern "C" __attribute__((visibility("default")))
const struct resident_baseline resident_baseline = {
	.open = baseline_open,
	.close = baseline_close,
	.copy_ns = copy_ns,
	.upload = upload,
	.prepare = prepare,
	.run_ns = run_ns,
	.download = download,
	.release = release,
};
