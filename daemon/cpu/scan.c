/* Running sums. */
#include "daemon/cpu/cpu.h"

/* Floats are summed within blocks, and the blocks' totals apart. That keeps the error far under a
 * plain loop's, whose float32 sum of ones stops growing at 2^24. */
#define BLOCK_ITEMS 256

static void scan_integers(const struct step *step)
{
	const struct scan_step *scan = &step->scan;
	unsigned out_bytes = dtype_bytes(scan->out_dtype);
	uint64_t sum = 0;
	for (uint64_t i = 0; i < scan->count; i++) {
		uint64_t before = sum;
		sum += integer_load(step->in, scan->in_dtype, i);
		uint64_t result = scan->exclusive ? before : sum;
		bits_store(step->out, out_bytes, i,
			   scan->out_dtype == DTYPE_BOOL ? result != 0 : result);
	}
}

/* The parts of complex numbers are summed each alone. Sums start from -0.0, which adds nothing
 * even to -0.0. */
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define DEFINE_FLOAT_SCAN(name, real)                                                              \
	static void name(const real *in, real *out, const struct scan_step *scan, unsigned parts)  \
	{                                                                                          \
		for (unsigned part = 0; part < parts; part++) {                                    \
			real carry = -(real)0, local = -(real)0, before = 0;                       \
			for (uint64_t i = 0; i < scan->count; i++) {                               \
				if (i % BLOCK_ITEMS == 0) {                                        \
					carry += local;                                            \
					local = -(real)0;                                          \
				}                                                                  \
				local += in[i * parts + part];                                     \
				out[i * parts + part] = scan->exclusive ? before : carry + local;  \
				before = carry + local;                                            \
			}                                                                          \
		}                                                                                  \
	}
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_FLOAT_SCAN(scan_singles, float)
DEFINE_FLOAT_SCAN(scan_doubles, double)

void cpu_scan(const struct step *step)
{
	enum dtype dtype = step->scan.out_dtype;
	unsigned parts = dtype_is_complex(dtype) ? 2 : 1;
	if (dtype == DTYPE_BOOL || dtype_is_integer(dtype))
		scan_integers(step);
	else if (dtype_is_single(dtype))
		scan_singles(step->in, step->out, &step->scan, parts);
	else
		scan_doubles(step->in, step->out, &step->scan, parts);
}
