/* The baseline that must compile an expression before it can run it. NVRTC is warm from another
 * expression, and compiles straight to the device's machine code. Nothing is freed on the clock.
 *
 * NVRTC and the driver are loaded at run time, so that building needs neither. */
#include <dlfcn.h>
#include <stdio.h>

#include "tests/bench/alloc.h"
#include "tests/bench/baseline/in_process.h"
#include "tests/bench/unseen_maps.h"

#define BLOCK_THREADS 256

#define KERNEL_SOURCE                                                                              \
	"#define minimum fminf\n"                                                                  \
	"#define maximum fmaxf\n"                                                                  \
	"extern \"C\" __global__ void map(const float *xs, const float *ys, float *results)\n"     \
	"{\n"                                                                                      \
	"    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;\n"                                \
	"    float x = xs[i], y = ys[i];\n"                                                        \
	"    results[i] = %s;\n"                                                                   \
	"}\n"

/* Each call returns 0 if it succeeds. */
struct compiler {
	int (*create)(void **ret_program, const char *source, const char *name, int header_count,
		      const char *const *headers, const char *const *header_names);
	int (*compile)(void *program, int option_count, const char *const *options);
	int (*code_size)(void *program, size_t *ret_bytes);
	int (*code_get)(void *program, char *ret_code);
	char architecture[48];
};

struct driver {
	int (*load)(void **ret_module, const void *code);
	int (*find)(void **ret_kernel, void *module, const char *name);
	int (*launch)(void *kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
		      unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
		      cudaStream_t stream, void **arguments, void **extra);
};

static void *function_load(const char *library_name, const char *name)
{
	void *library = dlopen(library_name, RTLD_NOW);
	void *function = library ? dlsym(library, name) : NULL;
	if (!function)
		errx(EXIT_FAILURE, "cannot load %s: %s", name, dlerror());
	return function;
}

static void status_check(int status, const char *action)
{
	if (status != 0)
		errx(EXIT_FAILURE, "cannot %s: error %d", action, status);
}

static int device_attribute(enum cudaDeviceAttr attribute)
{
	int value;
	cuda_check(cudaDeviceGetAttribute(&value, attribute, 0), "ask about the device");
	return value;
}

static struct compiler compiler_load(void)
{
	char library[32];
	snprintf(library, sizeof library, "libnvrtc.so.%d", CUDART_VERSION / 1000);

	struct compiler compiler = {
		.create = function_load(library, "nvrtcCreateProgram"),
		.compile = function_load(library, "nvrtcCompileProgram"),
		.code_size = function_load(library, "nvrtcGetCUBINSize"),
		.code_get = function_load(library, "nvrtcGetCUBIN"),
	};
	snprintf(compiler.architecture, sizeof compiler.architecture, "--gpu-architecture=sm_%d%d",
		 device_attribute(cudaDevAttrComputeCapabilityMajor),
		 device_attribute(cudaDevAttrComputeCapabilityMinor));
	return compiler;
}

static struct driver driver_load(void)
{
	return (struct driver){
		.load = function_load("libcuda.so.1", "cuModuleLoadData"),
		.find = function_load("libcuda.so.1", "cuModuleGetFunction"),
		.launch = function_load("libcuda.so.1", "cuLaunchKernel"),
	};
}

/* The caller frees the machine code. */
static char *code_compile(const struct compiler *compiler, const struct map_text *expression)
{
	char source[sizeof KERNEL_SOURCE + sizeof expression->text];
	snprintf(source, sizeof source, KERNEL_SOURCE, expression->text);

	const char *options[] = {compiler->architecture};
	void *program;
	size_t bytes;
	status_check(compiler->create(&program, source, "map.cu", 0, NULL, NULL),
		     "begin a program");
	status_check(compiler->compile(program, COUNT_OF(options), options), "compile with NVRTC");
	status_check(compiler->code_size(program, &bytes), "size the machine code");
	char *code = alloc_or_exit(bytes);
	status_check(compiler->code_get(program, code), "fetch the machine code");
	return code;
}

/* The count is a whole number of blocks. */
static void code_run(const struct driver *driver, const char *code, uint64_t count,
		     void **arguments, cudaStream_t stream)
{
	void *module, *kernel;
	status_check(driver->load(&module, code), "load the machine code");
	status_check(driver->find(&kernel, module, "map"), "find the kernel");
	status_check(driver->launch(kernel, (unsigned)(count / BLOCK_THREADS), 1, 1, BLOCK_THREADS,
				    1, 1, 0, stream, arguments, NULL),
		     "launch the kernel");
	stream_wait(stream);
}

uint64_t expressions_ns(const struct work *work)
{
	const uint64_t count = work->spec.length, bytes = count * sizeof(float);
	cudaStream_t stream = device_start();
	float *x = device_copy(work->in, work->bytes), *y = x + count;
	float *result = device_alloc(bytes), *found = pinned_alloc(bytes);
	struct compiler compiler = compiler_load();
	struct driver driver = driver_load();
	uint64_t sum_ns = 0;

	for (size_t number = 0; number < UNSEEN_MAPS; number++) {
		struct map_text expression = unseen_map_text(work, number, "f");
		cuda_check(cudaMemsetAsync(result, 0xff, bytes, stream), "spoil the result");
		stream_wait(stream);

		uint64_t start_ns = now_ns();
		AUTO_FREE char *code = code_compile(&compiler, &expression);
		code_run(&driver, code, count, (void *[]){&x, &y, &result}, stream);
		if (number > 0)
			sum_ns += now_ns() - start_ns;

		download(found, result, bytes, stream);
		stream_wait(stream);
		unseen_map_check(work, number, found, BASELINE_NAME);
	}
	return sum_ns / UNSEEN_JOBS;
}
