/* What the options' values mean. */
#include "option_values.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

bool parse_choice(const char *choices, const char *value, uint32_t *ret_position)
{
	for (uint32_t position = 0; *choices; position++) {
		size_t bytes = strcspn(choices, "|");
		if (strlen(value) == bytes && strncmp(choices, value, bytes) == 0) {
			*ret_position = position;
			return true;
		}
		choices += bytes + (choices[bytes] == '|');
	}
	return false;
}

bool parse_count(const char *value, uint64_t least, uint64_t most, uint64_t *ret_count)
{
	char *end;
	errno = 0;
	*ret_count = strtoull(value, &end, 10);
	return isdigit((unsigned char)*value) && !*end && !errno && *ret_count >= least &&
	       *ret_count <= most;
}

/* Up to `capacity` integers with commas between. */
static bool parse_list(const char *value, int64_t least, int64_t most, uint32_t capacity,
		       int64_t *ret_items, uint32_t *ret_count)
{
	for (*ret_count = 0;
	     *ret_count < capacity && isdigit((unsigned char)value[*value == '-']);) {
		char *end;
		errno = 0;
		int64_t item = strtoll(value, &end, 10);
		if (errno || item < least || item > most)
			return false;
		ret_items[(*ret_count)++] = item;
		if (*end != ',')
			return !*end;
		value = end + 1;
	}
	return false;
}

/* The same for finite numbers. */
static bool parse_reals(const char *value, double least, double most, size_t capacity,
			double *ret_items, size_t *ret_count)
{
	for (*ret_count = 0; *ret_count < capacity;) {
		char *end;
		double item = strtod(value, &end);
		if (end == value || !(item >= least && item <= most))
			return false;
		ret_items[(*ret_count)++] = item;
		if (*end != ',')
			return !*end;
		value = end + 1;
	}
	return false;
}

bool parse_op(const char *value, struct arguments *arguments)
{
	return parse_choice(SCAN_OPS, value, &arguments->job.scan_op);
}

bool parse_reduction(const char *value, struct arguments *arguments)
{
	return parse_choice(REDUCTIONS, value, &arguments->job.reduction);
}

bool parse_combination(const char *value, struct arguments *arguments)
{
	return parse_choice(COMBINATIONS, value, &arguments->job.combine);
}

bool parse_ddof(const char *value, struct arguments *arguments)
{
	size_t count;
	return parse_reals(value, 0, DBL_MAX, 1, &arguments->job.correction, &count);
}

bool parse_k(const char *value, struct arguments *arguments)
{
	return parse_count(value, 0, INT64_MAX, &arguments->job.k);
}

bool parse_q(const char *value, struct arguments *arguments)
{
	return parse_reals(value, 0, 1, MAX_QUANTILES, arguments->q, &arguments->q_count);
}

bool parse_bins(const char *value, struct arguments *arguments)
{
	return parse_count(value, 1, MAX_BINS, &arguments->bin_count);
}

bool parse_range(const char *value, struct arguments *arguments)
{
	size_t count;
	return parse_reals(value, -DBL_MAX, DBL_MAX, 2, arguments->range, &count) && count == 2 &&
	       arguments->range[0] <= arguments->range[1];
}

bool parse_axes(const char *value, struct arguments *arguments)
{
	struct griddle_job *job = &arguments->job;
	int64_t axes[COUNT_OF(job->axes)];
	if (!parse_list(value, INT32_MIN, INT32_MAX, COUNT_OF(axes), axes, &job->axis_count))
		return false;
	for (uint32_t i = 0; i < COUNT_OF(axes); i++)
		job->axes[i] = i < job->axis_count ? (int32_t)axes[i] : 0;
	return true;
}

bool parse_axis(const char *value, struct arguments *arguments)
{
	return parse_axes(value, arguments) && arguments->job.axis_count == 1;
}

bool parse_side(const char *value, struct arguments *arguments)
{
	uint32_t right;
	if (!parse_choice(SIDES, value, &right))
		return false;
	arguments->job.flags &= ~(uint64_t)GRIDDLE_RIGHT;
	arguments->job.flags |= right ? GRIDDLE_RIGHT : 0;
	return true;
}

bool parse_length(const char *value, struct arguments *arguments)
{
	return parse_count(value, 0, INT64_MAX, &arguments->length);
}

bool parse_hop(const char *value, struct arguments *arguments)
{
	return parse_count(value, 1, INT64_MAX, &arguments->job.hop);
}

bool parse_window(const char *value, struct arguments *arguments)
{
	return parse_choice(WINDOWS, value, &arguments->job.window);
}

bool parse_average(const char *value, struct arguments *arguments)
{
	arguments->job.average = GRIDDLE_AVERAGE_ALL;
	return strcmp(value, "all") == 0 ||
	       parse_count(value, 1, INT64_MAX, &arguments->job.average);
}

/* The prefix becomes an exponent, since 2.048 times a million need not be 2048000. */
bool parse_rate(const char *value, struct arguments *arguments)
{
	static const char prefixes[] = "kKMG";
	static const int exponents[] = {3, 3, 6, 9};
	char *end, text[64];
	arguments->rate_hz = strtod(value, &end);
	const char *unit = end + (*end == ' '), *prefix = *unit ? strchr(prefixes, *unit) : NULL;
	if (prefix) {
		snprintf(text, sizeof text, "%.*se%d", (int)(end - value), value,
			 exponents[prefix - prefixes]);
		arguments->rate_hz = strtod(text, &end);
		if (*end || strpbrk(text, "xX"))
			return false;
		unit++;
	}
	return (!*unit || strcasecmp(unit, "Hz") == 0) && isnormal(arguments->rate_hz) &&
	       arguments->rate_hz > 0;
}

bool parse_out_dtype(const char *value, struct arguments *arguments)
{
	arguments->job.out.dtype = griddle_dtype_from_name(value);
	return arguments->job.out.dtype != 0;
}

bool parse_mode(const char *value, struct arguments *arguments)
{
	return parse_choice(MODES, value, &arguments->job.mode);
}

bool parse_norm(const char *value, struct arguments *arguments)
{
	return parse_choice(NORMS, value, &arguments->job.norm);
}

bool parse_out_format(const char *value, struct arguments *arguments)
{
	uint32_t position;
	if (!parse_choice(OUT_FORMATS, value, &position))
		return false;
	arguments->output_format = OUTPUT_NPY + position;
	return true;
}

bool parse_timing(const char *value, struct arguments *arguments)
{
	uint32_t position;
	if (!parse_choice(TIMING_STYLES, value, &position))
		return false;
	arguments->timing = TIMING_TEXT + position;
	return true;
}

bool parse_size(const char *value, struct arguments *arguments)
{
	int64_t sizes[COUNT_OF(arguments->job.fft_size)];
	if (!parse_list(value, 1, INT64_MAX, COUNT_OF(sizes), sizes, &arguments->size_count))
		return false;
	for (uint32_t i = 0; i < COUNT_OF(sizes); i++)
		arguments->job.fft_size[i] = i < arguments->size_count ? (uint64_t)sizes[i] : 0;
	return true;
}

bool parse_dtype(const char *value, struct arguments *arguments)
{
	static const uint32_t iq_dtypes[] = {GRIDDLE_UINT8, GRIDDLE_INT8, GRIDDLE_INT16,
					     GRIDDLE_INT8, GRIDDLE_INT16};
	struct input_options *input = &arguments->input;
	uint32_t position;
	input->iq = parse_choice("cu8|ci8|ci16|cs8|cs16", value, &position);
	input->dtype = input->iq ? iq_dtypes[position] : griddle_dtype_from_name(value);
	if (parse_choice("cf32|cf64", value, &position))
		input->dtype = GRIDDLE_COMPLEX64 + position;
	return input->dtype != 0;
}

bool parse_format(const char *value, struct arguments *arguments)
{
	uint32_t position;
	if (!parse_choice(IN_FORMATS, value, &position))
		return false;
	arguments->input.format = INPUT_NPY + position;
	return true;
}

bool parse_shape(const char *value, struct arguments *arguments)
{
	struct input_options *input = &arguments->input;
	for (input->ndim = 0; input->ndim < GRIDDLE_MAX_DIMS && isdigit((unsigned char)*value);) {
		char *end;
		errno = 0;
		input->shape[input->ndim++] = strtoull(value, &end, 10);
		if (errno || *end != ',')
			return !errno && !*end;
		value = end + 1;
	}
	return false;
}

bool parse_repeat(const char *value, struct arguments *arguments)
{
	return parse_count(value, 1, INT64_MAX, &arguments->repeat_count);
}

bool parse_device(const char *value, struct arguments *arguments)
{
	uint64_t device;
	if (!parse_count(value, 0, INT32_MAX, &device))
		return false;
	arguments->connection.device = (uint32_t)device;
	return true;
}
