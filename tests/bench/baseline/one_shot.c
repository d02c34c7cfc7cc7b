/* What Griddle's CLI replaces: a CUDA program that reads a file, runs one job and writes a file.
 * It copies from ordinary memory, as pinning costs more than one use of it saves. */
#include "tests/bench/baseline/one_shot.h"

#include <unistd.h>

#include "tests/bench/baseline/cuda_check.h"

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(EXIT_FAILURE, "takes IN.npy OUT.npy");

	/* Load no kernel that is not launched, and initialize no GPU that is not used. */
	if (setenv("CUDA_MODULE_LOADING", "LAZY", 1) < 0 ||
	    setenv("CUDA_VISIBLE_DEVICES", "0", 0) < 0)
		err(EXIT_FAILURE, "cannot set the environment");

	struct npy array = npy_read(argv[1]);
	void *device_in = device_alloc(array.bytes);
	cuda_check(cudaMemcpy(device_in, array.data, array.bytes, cudaMemcpyHostToDevice),
		   "upload");
	void *device_out = one_shot_launch(&array, device_in);
	cuda_check(cudaMemcpy(array.data, device_out, array.bytes, cudaMemcpyDeviceToHost),
		   "download");
	npy_write(argv[2], &array);

	/* The kernel frees everything, so the libraries' own teardown would be wasted time. */
	_exit(EXIT_SUCCESS);
}
