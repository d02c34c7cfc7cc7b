/* Makes the inputs of the kernel cases. */
#include "tests/bench/kernel/work.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "proto/base/base.h"
#include "tests/bench/alloc.h"
#include "tests/bench/kernel/random_items.h"
#include "tests/bench/parallel.h"

/* With this least length, a few million segments have a mean length near 64. */
#define PARETO_SHAPE 1.2
#define PARETO_LEAST_LENGTH 11.5

static bool is_transform(enum kernel_op op)
{
	return op == KERNEL_FFT || op == KERNEL_IFFT;
}

static uint64_t item_bytes(enum kernel_op op)
{
	bool has_wide_keys =
		op == KERNEL_SORT_U64 || op == KERNEL_ARGSORT_F64 || op == KERNEL_ARGSORT_I64;
	bool is_complex = is_transform(op) || op == KERNEL_FFTN;
	return has_wide_keys || is_complex || op == KERNEL_AXPY_F64 ? 8 : 4;
}

static uint64_t result_item_bytes(enum kernel_op op)
{
	bool widens = op == KERNEL_ARGSORT || op == KERNEL_SORT_PAIRS || op == KERNEL_SEARCH ||
		      op == KERNEL_RFFTN;
	return widens ? 8 : item_bytes(op);
}

uint64_t kernel_spec_host_bytes(const struct kernel_spec *spec)
{
	return result_item_bytes(spec->op) << spec->log2_count;
}

static void offsets_make(struct kernel_work *work, uint64_t length)
{
	uint64_t least = length == POWER_LAW ? (uint64_t)PARETO_LEAST_LENGTH : length;
	uint64_t seed = random_mix(work->seed);

	work->offsets = alloc_or_exit((work->count / least + 2) * sizeof *work->offsets);
	work->offsets[0] = 0;
	for (uint64_t end = 0; end < work->count;) {
		double drawn = (double)least;
		if (length == POWER_LAW) {
			double share = 1 - fraction_of(random_bits_at(seed, work->segment_count));
			drawn = PARETO_LEAST_LENGTH * pow(share, -1 / PARETO_SHAPE);
		}
		end = min_u64(end + (uint64_t)drawn, work->count);
		work->offsets[++work->segment_count] = (int32_t)end;
	}
}

static struct kernel_shapes shapes_of(const struct kernel_spec *spec)
{
	static const struct kernel_shapes axes[] = {
		[ROWS] = {.ndim = 1, .first_axis = 0, .axis_count = 1},
		[FIRST_OF_TWO] = {.ndim = 2, .first_axis = 0, .axis_count = 1},
		[MIDDLE_OF_THREE] = {.ndim = 3, .first_axis = 1, .axis_count = 1},
		[BOTH_OF_TWO] = {.ndim = 2, .first_axis = 0, .axis_count = 2},
		[ALL_OF_THREE] = {.ndim = 3, .first_axis = 0, .axis_count = 3},
	};
	struct kernel_shapes shapes = axes[spec->layout];

	for (unsigned axis = 0; axis < shapes.ndim; axis++)
		shapes.whole[axis] = (uint64_t)1 << (spec->log2_count + axis) / shapes.ndim;
	if (spec->length) {
		shapes.whole[0] /= spec->length;
		shapes.whole[1] = spec->length;
		shapes.ndim = 2;
		shapes.first_axis = 1;
	}

	unsigned last = shapes.ndim - 1;
	memcpy(shapes.in, shapes.whole, sizeof shapes.in);
	memcpy(shapes.out, shapes.whole, sizeof shapes.out);
	shapes.in[last] -= spec->padding;
	if (spec->op == KERNEL_RFFTN)
		shapes.out[last] = shapes.whole[last] / 2 + 1;
	return shapes;
}

void kernel_work_init(struct kernel_work *work, struct kernel_spec spec, uint64_t seed)
{
	bool has_rows = is_transform(spec.op) || spec.op == KERNEL_SPECTRUM;
	bool has_segments = spec.op == KERNEL_SEGSCAN || spec.op == KERNEL_SEGSORT ||
			    spec.op == KERNEL_INTERVAL || spec.op == KERNEL_SEGSUM;
	bool sums_rows = spec.op == KERNEL_ROW_SUM && spec.length;

	*work = (struct kernel_work){spec, seed, .count = (uint64_t)1 << spec.log2_count};
	if (has_rows) {
		assert(spec.length > 0);
		work->rows = work->count / spec.length;
		work->count = work->rows * spec.length;
	}
	offsets_make(work, has_segments || sums_rows ? spec.length : work->count);
	normal_quantiles_prepare();

	uint64_t in_count = spec.op == KERNEL_SEARCH ? kernel_work_sorted_count(work) : work->count;
	uint64_t out_count = spec.op == KERNEL_SPECTRUM ? spec.length : work->count;
	if (kernel_op_is_sum(spec.op))
		out_count = spec.op == KERNEL_COLUMN_SUM ? spec.length : work->segment_count;
	if (spec.op == KERNEL_SCAN_ANY || kernel_op_is_fftn(spec.op)) {
		work->shapes = shapes_of(&spec);
		in_count = out_count = 1;
		for (unsigned axis = 0; axis < work->shapes.ndim; axis++) {
			in_count *= work->shapes.in[axis];
			out_count *= work->shapes.out[axis];
		}
	}

	work->input_bytes[INPUT_ITEMS] = in_count * item_bytes(spec.op);
	if (has_segments)
		work->input_bytes[INPUT_OFFSETS] = (work->segment_count + 1) * sizeof(int32_t);
	if (spec.op == KERNEL_GATHER)
		work->input_bytes[INPUT_POSITIONS] = work->count * sizeof(int32_t);
	if (spec.op == KERNEL_INTERVAL)
		work->input_bytes[INPUT_POSITIONS] = work->segment_count * sizeof(int32_t);
	if (spec.op == KERNEL_SORT_PAIRS || spec.op == KERNEL_SEARCH)
		work->input_bytes[INPUT_VALUES] = work->count * sizeof(float);
	if (kernel_op_is_map(spec.op) && spec.op != KERNEL_POLYNOMIAL)
		work->input_bytes[INPUT_VALUES] = work->input_bytes[INPUT_ITEMS];
	work->result_bytes = out_count * result_item_bytes(spec.op);
}

void kernel_work_done(struct kernel_work *work)
{
	free(work->offsets);
}

struct filling {
	const struct kernel_work *work;
	void *data;
};

/* Fills 32-bit words, of which wider items take two. */
static uint64_t items_fill(const void *context, uint64_t first, uint64_t end)
{
	const struct filling *filling = context;
	const struct kernel_spec spec = filling->work->spec;
	const uint64_t seed = filling->work->seed, last = filling->work->count - 1;
	uint32_t *words = filling->data;
	float *floats = filling->data;

	for (uint64_t i = first; i < end; i++) {
		switch (spec.distribution) {
		case RANDOM_BITS:
			words[i] = random_at(seed, i);
			break;
		case ASCENDING:
			words[i] = ascending_key_at(seed, i, spec.log2_count);
			break;
		case DESCENDING:
			words[i] = ascending_key_at(seed, last - i, spec.log2_count);
			break;
		case CONSTANT:
			words[i] = random_at(seed, 0);
			break;
		case SIXTEEN_VALUES: /* each of 32 random bits */
			words[i] = random_at(~seed, random_at(seed, i) % 16);
			break;
		case ZIPF:
			words[i] = zipf_key_at(seed, i);
			break;
		case NORMAL_FLOATS:
			floats[i] = normal_float_at(seed, i);
			break;
		case NORMAL_DOUBLES:
			if (i % 2 == 0)
				((double *)filling->data)[i / 2] = normal_double_at(seed, i / 2);
			break;
		case RISING_NORMAL_FLOATS:
			floats[i] = rising_normal_float_at(seed, i,
							   kernel_work_sorted_count(filling->work));
			break;
		case WHOLE_FLOATS:
			floats[i] = whole_float_at(seed, i);
			break;
		case UNIFORM_FLOATS:
		case UNIFORM_COMPLEX:
			floats[i] = uniform_float_at(seed, i);
			break;
		}
	}
	return 0;
}

/* Uniform among the positions that fit, so intervals are unaligned and may overlap. */
uint32_t kernel_work_position(const struct kernel_work *work, uint64_t i)
{
	uint64_t length =
		work->spec.op == KERNEL_GATHER ? 1 : work->offsets[i + 1] - work->offsets[i];
	uint64_t choices = work->count - length + 1;
	return (uint32_t)(random_at(~work->seed, i) * choices >> 32);
}

static uint64_t positions_fill(const void *context, uint64_t first, uint64_t end)
{
	const struct filling *filling = context;
	uint32_t *positions = filling->data;
	for (uint64_t i = first; i < end; i++)
		positions[i] = kernel_work_position(filling->work, i);
	return 0;
}

float kernel_work_sought(const struct kernel_work *work, uint64_t i)
{
	return normal_float_at(~work->seed, i);
}

static uint64_t values_fill(const void *context, uint64_t first, uint64_t end)
{
	const struct filling *filling = context;
	if (kernel_op_is_map(filling->work->spec.op)) {
		struct kernel_work reseeded = *filling->work;
		reseeded.seed = ~reseeded.seed;
		return items_fill(&(struct filling){&reseeded, filling->data}, first, end);
	}
	for (uint64_t i = first; i < end; i++) {
		if (filling->work->spec.op == KERNEL_SEARCH)
			((float *)filling->data)[i] = kernel_work_sought(filling->work, i);
		else
			((uint32_t *)filling->data)[i] = FIRST_VALUE_BITS + (uint32_t)i;
	}
	return 0;
}

void kernel_work_fill(const struct kernel_work *work, enum kernel_input input, void *ret_data)
{
	static uint64_t (*const fills[])(const void *, uint64_t, uint64_t) = {
		[INPUT_ITEMS] = items_fill,
		[INPUT_POSITIONS] = positions_fill,
		[INPUT_VALUES] = values_fill,
	};
	uint64_t bytes = work->input_bytes[input];

	if (input == INPUT_OFFSETS)
		parallel_copy(ret_data, work->offsets, bytes);
	else
		parallel_sum_in_shares(bytes / sizeof(uint32_t), LEAST_ITEMS_PER_THREAD,
				       fills[input], &(struct filling){work, ret_data});
}

uint64_t kernel_work_least_traffic_bytes(const struct kernel_work *work)
{
	/* A select keeps half of its items. */
	uint64_t bytes = work->result_bytes / (work->spec.op == KERNEL_SELECT ? 2 : 1);
	for (enum kernel_input input = 0; input < INPUT_COUNT; input++)
		bytes += work->input_bytes[input];
	return bytes;
}
