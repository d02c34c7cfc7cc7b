/* Scans. */
#include "daemon/cpu/cpu.h"
#include "daemon/items/fold.h"

/* Floats are summed within blocks, and the blocks' totals apart. That keeps the error far under a
 * plain loop's, whose float32 sum of ones stops growing at 2^24. The first item, which in a fold
 * may be a large carry, is a block alone. */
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

/* Sums start from -0.0, which adds nothing even to -0.0. */
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define DEFINE_FLOAT_SCAN(name, real)                                                              \
	static void name(const real *in, real *out, const struct scan_step *scan)                  \
	{                                                                                          \
		real carry = -(real)0, local = -(real)0, before = 0;                               \
		for (uint64_t i = 0; i < scan->count; i++) {                                       \
			if (i % BLOCK_ITEMS == 1) {                                                \
				carry += local;                                                    \
				local = -(real)0;                                                  \
			}                                                                          \
			local += in[i];                                                            \
			out[i] = scan->exclusive ? before : carry + local;                         \
			before = carry + local;                                                    \
		}                                                                                  \
	}
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_FLOAT_SCAN(scan_singles, float)
DEFINE_FLOAT_SCAN(scan_doubles, double)

void cpu_scan(const struct step *step)
{
	enum dtype dtype = step->scan.out_dtype;
	if (dtype == DTYPE_BOOL || dtype_is_integer(dtype))
		scan_integers(step);
	else if (dtype_is_single(dtype))
		scan_singles(step->in, step->out, &step->scan);
	else
		scan_doubles(step->in, step->out, &step->scan);
}

void cpu_fold(const struct step *step)
{
	const struct fold_step *fold = &step->fold;
	enum value_kind kind = value_kind_of(fold->out_dtype);
	bool in_blocks = fold->op == SCAN_SUM && kind != VALUE_INTEGER;
	struct value carry = {0}, local = {0}, result = {0};
	for (uint64_t j = 0, count = fold_count(fold), since_head = 0; j < count;
	     j++, since_head++) {
		bool head;
		struct value term = fold_term(fold, step->in, kind, j, &head);
		since_head = head ? 0 : since_head;
		if (head || (in_blocks && since_head % BLOCK_ITEMS == 1)) {
			carry = result;
			local = term;
		} else {
			local = value_combine(fold->op, fold->out_dtype, kind, local, term);
		}
		result = in_blocks && !head
				 ? value_combine(fold->op, fold->out_dtype, kind, carry, local)
				 : local;
		fold_store(fold, step->out, kind, j, result);
	}
}
