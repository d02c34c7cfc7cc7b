/* The CUDA backend: the context, and the streams of each lane. */
#include <new>
#include <stdio.h>

#include "cuda/map/program.cuh"
#include "cuda/runtime/early_launch.cuh"
#include "cuda/runtime/memory.cuh"
#include "cuda/runtime/steps.cuh"
#include "cuda/scan/tile_status.cuh"

struct lane {
	cudaStream_t tracks[TRACK_COUNT];
	cudaEvent_t marks[MAX_MARKS];
	Watch *watch;
	index_fault *fault;
	LaneTileStatus tile_status;
	/* A copy engine would keep a small job behind a large one's whole upload: 17 ms for 1 GiB.
	 */
	bool transfers_by_kernel;
};

namespace
{

/* A context holds its code, and a stack for each thread that the GPU can have under way. These
 * allow 778 MiB on an H200, where an empty context takes 526. */
constexpr uint64_t MOST_CONTEXT_CODE_BYTES = 448 * MIB, MOST_STACK_BYTES = 1280;

/* A small job's copies within the device, and a scan's carry, must not wait for a copy engine. */
constexpr uint64_t MAX_KERNEL_COPY_BYTES = MIB;

int device;
bool host_is_reached;
own_kernels kernel_choice;
/* Not so wherever the driver compiled code that was built for a GPU before Hopper. */
bool code_awaits_earlier;

/* After these the context is unusable, and only a new process gets another. They go by number
 * because older toolkits lack some of their names. */
bool is_fatal(cudaError_t status)
{
	constexpr int fatal[] = {214, 220, 226, 700, 702, 710, 714, 715,
				 716, 717, 718, 719, 721, 810, 911};
	for (int code : fatal)
		if (status == code)
			return true;
	return false;
}

int device_find(uint32_t number, cudaDeviceProp *ret_properties, error *err)
{
	int count = 0, driver_version = 0;
	cudaDriverGetVersion(&driver_version);
	if (driver_version == 0)
		return error_set(err, ERROR_DEVICE_ERROR, "no NVIDIA driver is installed");
	int status = cuda_check(cudaGetDeviceCount(&count), "looking for a GPU", err);
	if (status < 0)
		return status;
	if (number >= (uint32_t)count)
		return error_set(err, ERROR_DEVICE_ERROR, "there is no GPU %u: this machine has %d",
				 number, count);
	device = (int)number;
	status = cuda_check(cudaSetDevice(device), "opening the GPU", err);
	if (status < 0)
		return status;
	return cuda_check(cudaGetDeviceProperties(ret_properties, device), "asking about the GPU",
			  err);
}

/* Fails now if no code was built for this GPU, while `--backend auto` can still fall back. */
__global__ void probe()
{
}

/* 0 if the driver does not know the attribute. */
int attribute_of_device(cudaDeviceAttr attribute)
{
	int value = 0;
	if (cudaDeviceGetAttribute(&value, attribute, device) != cudaSuccess)
		cudaGetLastError();
	return value;
}

/* The driver does not tell what our own context takes, but it is among what is in use. */
uint64_t context_bytes_at_most(const cudaDeviceProp &properties, uint64_t used_bytes)
{
	uint64_t threads =
		(uint64_t)properties.multiProcessorCount * properties.maxThreadsPerMultiProcessor;
	return min_u64(MOST_CONTEXT_CODE_BYTES + threads * MOST_STACK_BYTES, used_bytes);
}

int cuda_open(const backend_options *options, backend_info *ret_info, error *err)
{
	cudaDeviceProp properties = {};
	int status = device_find(options->device, &properties, err);
	if (status < 0)
		return status;
	probe<<<1, 1>>>();
	if (cudaPeekAtLastError() == cudaErrorNoKernelImageForDevice)
		return error_set(err, ERROR_DEVICE_ERROR,
				 "this build has no code for the %s; build with -Dgpu_archs=%d%d",
				 properties.name, properties.major, properties.minor);

	size_t free_bytes = 0, total_bytes = 0;
	cudaFuncAttributes code = {};
	status = cuda_check(cudaGetLastError(), "running a first kernel", err);
	if (status == 0)
		status = cuda_check(cudaFuncGetAttributes(&code, probe), "asking about a kernel",
				    err);
	if (status == 0)
		status = cuda_check(cudaMemGetInfo(&free_bytes, &total_bytes),
				    "asking for free memory", err);
	if (status < 0)
		return status;
	snprintf(ret_info->device_name, sizeof ret_info->device_name, "%s", properties.name);
	ret_info->free_bytes = free_bytes;
	ret_info->total_bytes = total_bytes;
	ret_info->context_bytes = context_bytes_at_most(properties, total_bytes - free_bytes);
	host_is_reached = attribute_of_device(cudaDevAttrCanUseHostPointerForRegisteredMem);
	ret_info->reaches_host = host_is_reached;
	code_awaits_earlier = code.ptxVersion >= 90;
	kernel_choice = options->own_kernels;
	line_fft_open();
	short_spectrum_open();
	take_open();
	select_open();
	reduce_open();
	if (!attribute_of_device(cudaDevAttrMemoryPoolsSupported))
		return 0;
	return cuda_check(pool_open(device, min_u64(options->pool_floor_bytes, free_bytes / 2)),
			  "reserving the memory pool", err);
}

void bind_thread()
{
	cudaSetDevice(device);
}

void lane_free(lane *lane)
{
	for (cudaEvent_t mark : lane->marks)
		if (mark)
			cudaEventDestroy(mark);
	for (cudaStream_t track : lane->tracks)
		if (track)
			cudaStreamDestroy(track);
	cudaFree(lane->tile_status.memory);
	cudaFree(lane->watch);
	cudaFreeHost(lane->fault);
	delete lane;
}

cudaError_t watch_open(lane *lane)
{
	Watch watch = {};
	cudaError_t status = cudaHostAlloc(&lane->fault, sizeof *lane->fault, cudaHostAllocMapped);
	if (status != cudaSuccess)
		return status;
	lane->fault->position = NO_FAULT;
	status = cudaHostGetDevicePointer(&watch.fault, lane->fault, 0);
	if (status == cudaSuccess)
		status = cudaMalloc(&lane->watch, sizeof watch);
	if (status == cudaSuccess)
		status = cudaMemcpyAsync(lane->watch, &watch, sizeof watch, cudaMemcpyHostToDevice,
					 lane->tracks[TRACK_MAIN]);
	return status == cudaSuccess ? cudaStreamSynchronize(lane->tracks[TRACK_MAIN]) : status;
}

cudaError_t lane_open(lane *lane, bool urgent)
{
	lane->transfers_by_kernel = urgent && host_is_reached;
	int least = 0, greatest = 0;
	cudaError_t status = cudaDeviceGetStreamPriorityRange(&least, &greatest);
	for (unsigned i = 0; i < (urgent ? 1 : TRACK_COUNT) && status == cudaSuccess; i++)
		status = cudaStreamCreateWithPriority(&lane->tracks[i], cudaStreamNonBlocking,
						      urgent ? greatest : least);
	for (unsigned i = 0; i < MAX_MARKS && status == cudaSuccess; i++)
		status = cudaEventCreate(&lane->marks[i]);
	if (status == cudaSuccess)
		status = cudaMalloc(&lane->tile_status.memory, LaneTileStatus::BYTES);
	return status == cudaSuccess ? watch_open(lane) : status;
}

int lane_new(bool urgent, lane **ret_lane, error *err)
{
	lane *made = new (std::nothrow) lane{};
	if (!made)
		return error_set(err, ERROR_OUT_OF_MEMORY, "no memory for a lane");
	int status = cuda_check(lane_open(made, urgent), "making a stream", err);
	if (status < 0)
		lane_free(made);
	else
		*ret_lane = made;
	return status;
}

int memory_new(lane *lane, uint64_t bytes, void **ret_memory, error *err)
{
	return device_memory_new(bytes, lane->tracks[TRACK_MAIN], ret_memory, err);
}

bool takes_shortcut(const step *step)
{
	switch (step->kind) {
	case STEP_SEGMENT_SCAN:
		return segment_scan_pays(*step);
	case STEP_SEGMENT_SORT:
		return partition_sort_pays(step->sort) || stable_sort_pays(step->sort);
	case STEP_PAIR_SORT:
		return pair_sort_pays(step->sort);
	case STEP_LINE_FFT:
		return line_fft_pays(step->line_fft);
	case STEP_SHORT_SPECTRUM:
		return short_spectrum_pays(step->short_spectrum);
	default:
		return false;
	}
}

/* An error here comes again from the launch, which can report it. */
uint64_t scratch_bytes(const step *step, bool in_batch)
{
	if (in_batch)
		return 0;
	if (step->kind == STEP_REDUCE)
		return reduce_scratch_bytes(*step);
	if (step->kind == STEP_MAP)
		return program_scratch_bytes(*step->evaluation);
	if (step->kind == STEP_GATHER)
		return gather_by_parts_scratch_bytes(step->gather);
	if (step->kind == STEP_SEARCH)
		return search_scratch_bytes(step->search);
	struct step query = *step;
	query.scratch = nullptr;
	size_t bytes = 0;
	if (step->kind == STEP_SCAN || step->kind == STEP_FOLD || step->kind == STEP_SEGMENT_SCAN)
		scan_launch(query, nullptr, nullptr, &bytes, nullptr);
	else if (step->kind == STEP_SORT || step->kind == STEP_SEGMENT_SORT ||
		 step->kind == STEP_PAIR_SORT)
		sort_launch(query, nullptr, &bytes, nullptr);
	else if (step->kind == STEP_SELECT)
		select_launch(query, nullptr, nullptr, &bytes, nullptr);
	else if (step->kind == STEP_NONZERO)
		nonzero_launch(query, nullptr, nullptr, &bytes, nullptr);
	else if (step->kind == STEP_TOP)
		top_launch(query, nullptr, &bytes, nullptr);
	else if (step->kind == STEP_QUANTILE)
		quantile_launch(query, nullptr, &bytes, nullptr);
	else if (step->kind == STEP_LINE_FFT)
		bytes = line_fft_scratch_bytes(step->line_fft);
	return bytes;
}

/* A kernel between two pieces' uploads would leave the copy engine idle until it has run. */
cudaStream_t sliver_stream_for(const lane &lane, const step &step, cudaStream_t stream)
{
	if (!host_is_reached)
		return nullptr;
	return step.kind == STEP_UPLOAD ? lane.tracks[TRACK_MAIN] : stream;
}

/* Some of these steps have a kernel of their own, which beats the general one. */
cudaError_t item_step_launch(const step &step, Watch *watch, cudaStream_t stream)
{
	if (step.kind == STEP_HEADS)
		return heads_launch(step, watch, stream);
	if (step.kind == STEP_INTERVAL)
		return interval_launch(step, watch, stream);
	if (step.kind == STEP_TRANSPOSE)
		return transpose_launch(step, watch, stream);
	if (step.kind == STEP_TAKE)
		return take_launch(step, watch, stream);
	if (step.kind == STEP_SEARCH)
		return search_launch(step, watch, stream);
	if (step.kind == STEP_CONVERT)
		return convert_launch(step, watch, stream);
	if (step.kind == STEP_FRAMES)
		return frames_launch(step, watch, stream);
	if (step.kind == STEP_POWER)
		return power_launch(step, watch, stream);
	if (step.kind == STEP_CHECK)
		return check_launch(step, watch, stream);
	return items_launch(step, watch, stream);
}

cudaError_t step_launch(lane &lane, const step &step, cudaStream_t stream)
{
	size_t scratch_bytes = step.scratch_bytes;
	switch (step.kind) {
	case STEP_UPLOAD:
	case STEP_DOWNLOAD:
		if (lane.transfers_by_kernel)
			return kernel_copy_launch(step, stream);
		return transfer_launch(step, stream, sliver_stream_for(lane, step, stream));
	case STEP_COPY:
		return step.bytes <= MAX_KERNEL_COPY_BYTES
			       ? kernel_copy_launch(step, stream)
			       : cudaMemcpyAsync(step.out, step.in, step.bytes,
						 cudaMemcpyDeviceToDevice, stream);
	case STEP_ZERO:
		return cudaMemsetAsync(step.out, 0, step.bytes, stream);
	case STEP_STRIDED:
		return strided_launch(step, lane.watch, stream);
	case STEP_FOLD:
	case STEP_SCAN:
	case STEP_SEGMENT_SCAN:
		return scan_launch(step, lane.watch, &lane.tile_status, &scratch_bytes, stream);
	case STEP_SORT:
	case STEP_SEGMENT_SORT:
	case STEP_PAIR_SORT:
		return sort_launch(step, lane.watch, &scratch_bytes, stream);
	case STEP_TOP:
		return top_launch(step, lane.watch, &scratch_bytes, stream);
	case STEP_QUANTILE:
		return quantile_launch(step, lane.watch, &scratch_bytes, stream);
	case STEP_LINE_FFT:
		return line_fft_launch(step, lane.watch, stream);
	case STEP_SHORT_SPECTRUM:
		return short_spectrum_launch(step, lane.watch, stream);
	case STEP_SELECT:
		return select_launch(step, lane.watch, &lane.tile_status, &scratch_bytes, stream);
	case STEP_NONZERO:
		return nonzero_launch(step, lane.watch, &lane.tile_status, &scratch_bytes, stream);
	case STEP_REDUCE:
		return reduce_launch(step, lane.watch, stream);
	case STEP_MAP:
		return map_launch(step, lane.watch, stream);
	case STEP_DEPOSIT:
		return deposit_launch(step, lane.watch, stream);
	case STEP_HASH:
		return hash_launch(step, lane.watch, stream);
	case STEP_MARK_RUNS:
		return mark_runs_launch(step, lane.watch, stream);
	case STEP_GATHER:
		return gather_launch(step, lane.watch, stream);
		ITEM_STEPS(STEP_CASE)
		return item_step_launch(step, lane.watch, stream);
	case STEP_FFT: /* cuFFT has errors of its own, so enqueue launches this */
		break;
	}
	return cudaErrorInvalidValue;
}

int launch_check(cudaError_t status, error *err)
{
	return cuda_check(status, "launching work on the GPU", err);
}

int enqueue(lane *lane, track track, const step *step, error *err)
{
	if (step->kind == STEP_FFT)
		return fft_launch(*step, lane->tracks[track], err);
	return launch_check(step_launch(*lane, *step, lane->tracks[track]), err);
}

int enqueue_batch(lane *lane, batch *batch, error *err)
{
	return launch_check(batch_kernel_launch(batch, lane->tracks[TRACK_MAIN]), err);
}

int lane_mark(lane *lane, track track, unsigned mark, error *err)
{
	return launch_check(cudaEventRecord(lane->marks[mark], lane->tracks[track]), err);
}

int lane_await(lane *lane, track track, unsigned mark, error *err)
{
	return launch_check(cudaStreamWaitEvent(lane->tracks[track], lane->marks[mark]), err);
}

__global__ void resume(Watch *watch)
{
	*watch = {watch->fault};
}

/* If this launch fails the device is lost, which the next poll finds. */
index_fault take_fault(lane *lane)
{
	index_fault fault = *lane->fault;
	lane->fault->position = NO_FAULT;
	if (fault.position != NO_FAULT)
		resume<<<1, 1, 0, lane->tracks[TRACK_MAIN]>>>(lane->watch);
	return fault;
}

int lane_poll(lane *lane, unsigned mark, error *err)
{
	cudaError_t status = cudaEventQuery(lane->marks[mark]);
	if (status == cudaErrorNotReady)
		return 0;
	return status == cudaSuccess ? 1 : cuda_check(status, "running work on the GPU", err);
}

uint64_t elapsed_ns(lane *lane, unsigned from_mark, unsigned to_mark)
{
	float ms = 0;
	if (cudaEventElapsedTime(&ms, lane->marks[from_mark], lane->marks[to_mark]) != cudaSuccess)
		cudaGetLastError();
	return ms > 0 ? (uint64_t)((double)ms * NS_PER_MS + 0.5) : 0;
}

} // namespace

bool own_kernel_pays(bool where_measured)
{
	return kernel_choice == OWN_KERNELS_ALWAYS ||
	       (kernel_choice == OWN_KERNELS_WHERE_MEASURED && where_measured);
}

bool kernels_reach_host()
{
	return host_is_reached;
}

bool kernels_await_earlier()
{
	return code_awaits_earlier;
}

int cuda_check(cudaError_t status, const char *action, error *err)
{
	if (status == cudaSuccess)
		return 0;
	/* Left uncleared, it would come back as the next launch's error. */
	cudaGetLastError();
	error_code code = is_fatal(status)                      ? ERROR_DEVICE_LOST
			  : status == cudaErrorMemoryAllocation ? ERROR_OUT_OF_MEMORY
								: ERROR_DEVICE_ERROR;
	return error_set(
		err, code, "%s: %s (CUDA error %d)%s", action, cudaGetErrorString(status), status,
		code == ERROR_OUT_OF_MEMORY ? "; nvidia-smi shows which programs fill the GPU"
					    : "");
}

const backend griddle_backend_module = {
	.version = GRIDDLE_VERSION,
	.name = "cuda",
	.cuda_events = true,
	.compiles_plans = true,
	.queue_steps = 256,
	.stall_seconds = 120,
	.large_sort_items = MAX_MERGE_SORT_ITEMS + 1,
	.large_copy_bytes = LEAST_BOXED_BYTES,
	.open = cuda_open,
	.close = pool_close,
	.bind_thread = bind_thread,
	.pin = host_pin,
	.unpin = host_unpin,
	.plan_new = fft_plan_new,
	.plan_free = fft_plan_free,
	.lane_new = lane_new,
	.lane_free = lane_free,
	.memory_new = memory_new,
	.memory_free = device_memory_free,
	.pool_reserved_bytes = pool_reserved_bytes,
	.pool_grow = pool_grow,
	.pool_trim = pool_trim,
	.takes_shortcut = takes_shortcut,
	.scratch_bytes = scratch_bytes,
	.enqueue = enqueue,
	.enqueue_batch = enqueue_batch,
	.mark = lane_mark,
	.await = lane_await,
	.poll = lane_poll,
	.take_fault = take_fault,
	.elapsed_ns = elapsed_ns,
};
