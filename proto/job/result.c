/* The rules that the table of operations names for the dtype and shape of a result. They are
 * NumPy's.
 *
 * A rule is given a result that has the layout of `in`, and changes what differs. It also refuses
 * the operands and options for which it has no answer. The dtype's rule runs first. */
#include "proto/job/result.h"

#include <inttypes.h>
#include <string.h>

static int axes_check(const struct job_spec *spec, const struct axis_list *axes, struct error *err)
{
	const struct layout *in = job_axes_layout(spec);
	uint64_t seen = 0;
	for (uint64_t i = 0; i < axes->count; i++) {
		int64_t axis = axes->items[i];
		if (axis >= (int64_t)in->ndim || axis < -(int64_t)in->ndim)
			return INVALID("axis %" PRId64 " is out of range for %s", axis,
				       layout_describe(in).text);
		if (seen >> axis_position(axis, in->ndim) & 1)
			return INVALID("axis %" PRId64 " is named twice", axis);
		seen |= (uint64_t)1 << axis_position(axis, in->ndim);
	}
	return 0;
}

static int part_check(const struct job_spec *spec, struct error *err)
{
	const struct job_options *options = &spec->options;
	bool has_lines = op_has_trait(spec->op, STREAMS) && !job_streams_only_parts(spec);
	uint64_t length = job_part_length(spec);
	if (length > options->part_of || options->part_start > options->part_of - length)
		return INVALID("a part of %" PRIu64 " items at part_start %" PRIu64
			       " passes the end of its whole, as part_of is %" PRIu64,
			       length, options->part_start, options->part_of);
	if (has_lines && (!spec->stream.present || !job_layout(spec, ROLE_IN)->count ||
			  job_lines(spec).outer > 1))
		return INVALID("a part of a %s needs a stream and some items, and runs along its "
			       "first axis",
			       op_name(spec->op));
	return 0;
}

/* Counting on from an origin must not overflow. */
static int origin_check(const struct job_spec *spec, struct error *err)
{
	const struct job_options *options = &spec->options;
	uint64_t greatest = options->first_position;
	for (uint64_t i = 0; i < options->first_index.count; i++)
		greatest = max_u64(greatest, (uint64_t)options->first_index.items[i]);
	if (greatest >> 62)
		return INVALID("first_position and first_index must be from 0 to below 2^62");
	if (greatest && options->coordinates && job_layout(spec, ROLE_IN)->ndim != 1)
		return needs_one_line(spec, "first_position with coordinates", err);
	return 0;
}

/* The checks that do not depend on the operation. */
static int common_check(const struct job_spec *spec, struct error *err)
{
	if (op_has_trait(spec->op, EVALUATES) && job_expression_check(spec, err) < 0)
		return -EINVAL;
	if (op_has_trait(spec->op, OUT_IS_STATED) && !job_operand(spec, ROLE_OUT)->has_shape)
		return INVALID("%s needs the dtype and shape of out: its length is not known ahead",
			       op_name(spec->op));
	FOR_EACH_ROLE(role, spec->roles & (HAS(INDICES) | HAS(SEGMENTS) | HAS(FROM) | HAS(TO))) {
		if (!dtype_is_integer(job_layout(spec, role)->dtype))
			return INVALID("%s must be integers, not %s", role_name(role),
				       dtype_name(job_layout(spec, role)->dtype));
	}
	const struct layout *segments = job_layout(spec, ROLE_SEGMENTS);
	if (job_has(spec, ROLE_SEGMENTS) && (segments->ndim != 1 || segments->count == 0))
		return INVALID("segments must be a list of offsets, one more than there are "
			       "segments, not %s",
			       layout_describe(segments).text);
	if (spec->options.axis.count > 1)
		return INVALID("%s takes one axis, not %" PRIu64, op_name(spec->op),
			       spec->options.axis.count);
	if (job_streams_only_parts(spec) && spec->stream.present != job_is_part(spec))
		return INVALID("a %s takes a stream only with part_of, and part_of only with one",
			       op_name(spec->op));
	if (origin_check(spec, err) < 0)
		return -EINVAL;
	int status = axes_check(spec, &spec->options.axis, err);
	if (status == 0 && (job_is_part(spec) || spec->options.part_start))
		status = part_check(spec, err);
	return status < 0 ? status : axes_check(spec, &spec->options.axes, err);
}

int needs_one_line(const struct job_spec *spec, const char *what, struct error *err)
{
	return INVALID("%s needs one-dimensional input, not %s", what,
		       layout_describe(job_layout(spec, ROLE_IN)).text);
}

static int needs_an_axis(const struct job_spec *spec, struct error *err)
{
	return INVALID("%s runs along an axis, and the shape () has none", op_name(spec->op));
}

int order_check(const struct job_spec *spec, enum role role, struct error *err)
{
	enum dtype dtype = job_layout(spec, role)->dtype;
	if (dtype_is_complex(dtype))
		return INVALID("%s cannot order %s: complex keys have no order", op_name(spec->op),
			       dtype_name(dtype));
	return 0;
}

int count_check(const struct job_spec *spec, enum role role, uint64_t count, const char *why,
		struct error *err)
{
	if (job_has(spec, role) && job_layout(spec, role)->count != count)
		return INVALID("%s has %" PRIu64 " items and must have %" PRIu64 ": %s",
			       role_name(role), job_layout(spec, role)->count, count, why);
	return 0;
}

static int scan_options_check(const struct job_spec *spec, struct error *err)
{
	const struct job_options *options = &spec->options;
	bool segmented = job_has(spec, ROLE_SEGMENTS) || job_has(spec, ROLE_BY);
	if (job_has(spec, ROLE_SEGMENTS) && job_has(spec, ROLE_BY))
		return INVALID("a scan takes segments or by, not both");
	if (options->include_initial && (options->exclusive || segmented))
		return INVALID("include_initial cannot go with exclusive, segments or by");
	bool streamed = spec->stream.present && !job_is_part(spec);
	if (streamed && (segmented || options->reverse || options->include_initial))
		return INVALID("a stream cannot go with segments, by, reverse or include_initial");
	if ((segmented || streamed) && options->axis.count && job_layout(spec, ROLE_IN)->ndim > 1)
		return needs_one_line(spec, "with an axis, a segmented or streamed scan", err);

	int status = count_check(spec, ROLE_BY, job_layout(spec, ROLE_IN)->count,
				 "a key for each item", err);
	if (status == 0)
		status = count_check(spec, ROLE_INITIAL, 1, "it is one value", err);
	return status < 0 ? status : order_check(spec, ROLE_BY, err);
}

enum dtype sum_dtype_of(enum dtype in)
{
	if (in == DTYPE_BOOL || dtype_is_signed(in))
		return DTYPE_INT64;
	return dtype_is_integer(in) ? DTYPE_UINT64 : in;
}

static int dtype_accumulated(const struct job_spec *spec, struct layout *result, struct error *err)
{
	const struct job_options *options = &spec->options;
	enum dtype in = result->dtype, asked = job_layout(spec, ROLE_OUT)->dtype;
	bool widens = options->op == SCAN_SUM || options->op == SCAN_PROD;
	result->dtype = asked ? asked : widens ? sum_dtype_of(in) : in;
	if (!dtype_is_complex(result->dtype) &&
	    (dtype_is_complex(in) || dtype_is_complex(job_layout(spec, ROLE_INITIAL)->dtype)))
		return INVALID("a scan in %s would drop the imaginary parts",
			       dtype_name(result->dtype));
	if (options->op >= SCAN_AND &&
	    (dtype_is_float(result->dtype) || dtype_is_complex(result->dtype)))
		return INVALID("and, or and xor need integers or bool, not %s",
			       dtype_name(result->dtype));
	return 0;
}

static int shape_scanned(const struct job_spec *spec, struct layout *result, struct error *err)
{
	const struct job_options *options = &spec->options;
	if (!options->axis.count) {
		result->ndim = 1;
		result->shape[0] = result->count;
	}
	uint32_t axis =
		options->axis.count ? axis_position(options->axis.items[0], result->ndim) : 0;
	result->shape[axis] += options->include_initial - job_has_next_part(spec);
	return scan_options_check(spec, err);
}

static int sort_operands_check(const struct job_spec *spec, struct error *err)
{
	const struct layout *keys = job_layout(spec, ROLE_IN);
	FOR_EACH_ROLE(role, spec->roles & ROLES_INPUTS & ~HAS(SEGMENTS)) {
		const struct layout *layout = job_layout(spec, role);
		if (!layout_same_shape(layout, keys))
			return INVALID("%s is %s, but must have the shape of the keys, %s",
				       role_name(role), layout_describe(layout).text,
				       layout_describe(keys).text);
		if (role != ROLE_VALUES && order_check(spec, role, err) < 0)
			return -EINVAL;
	}
	if (job_has(spec, ROLE_VALUES) != job_has(spec, ROLE_VALUES_OUT))
		return INVALID("values and values_out go together");
	if (job_has(spec, ROLE_SEGMENTS) && keys->ndim != 1)
		return needs_one_line(spec, "a segmented sort", err);
	return 0;
}

static int shape_sorted(const struct job_spec *spec, struct layout *result, struct error *err)
{
	return result->ndim ? sort_operands_check(spec, err) : needs_an_axis(spec, err);
}

/* Unlike its sort, NumPy's argsort takes a scalar as one item. */
static int shape_argsorted(const struct job_spec *spec, struct layout *result, struct error *err)
{
	if (result->ndim == 0) {
		result->ndim = 1;
		result->shape[0] = 1;
	}
	return sort_operands_check(spec, err);
}

/* Checks that an operand has a line for each line of `in` along this axis. */
static int lines_match_check(const struct job_spec *spec, enum role role, uint32_t axis,
			     struct error *err)
{
	const struct layout *in = job_layout(spec, ROLE_IN), *layout = job_layout(spec, role);
	bool matches = layout->ndim == in->ndim;
	for (uint32_t other = 0; other < in->ndim && matches; other++)
		matches = other == axis || layout->shape[other] == in->shape[other];
	if (!matches)
		return INVALID("%s is %s, but must have the shape of in, %s, except along axis %u",
			       role_name(role), layout_describe(layout).text,
			       layout_describe(in).text, axis);
	return 0;
}

static int shape_searched(const struct job_spec *spec, struct layout *result, struct error *err)
{
	if (result->ndim == 0)
		return needs_an_axis(spec, err);
	if (result->ndim > 1 && lines_match_check(spec, ROLE_VALUES, result->ndim - 1, err) < 0)
		return -EINVAL;
	enum dtype dtype = result->dtype;
	layout_copy(result, job_layout(spec, ROLE_VALUES));
	result->dtype = dtype;
	int status = order_check(spec, ROLE_IN, err);
	return status < 0 ? status : order_check(spec, ROLE_VALUES, err);
}

static int shape_gathered(const struct job_spec *spec, struct layout *result, struct error *err)
{
	const struct layout *in = job_layout(spec, ROLE_IN),
			    *indices = job_layout(spec, ROLE_INDICES);
	bool has_axis = spec->options.axis.count, per_line = spec->options.per_line;
	uint32_t before = has_axis ? axis_position(spec->options.axis.items[0], in->ndim) : 0;
	if (per_line && has_axis && lines_match_check(spec, ROLE_INDICES, before, err) < 0)
		return -EINVAL;
	if (per_line && !has_axis && indices->ndim != 1)
		return INVALID("with per_line and no axis, indices must be one-dimensional, not %s",
			       layout_describe(indices).text);
	struct lines lines = job_lines(spec);
	if (lines.length == 0 && indices->count && lines.outer && lines.inner)
		return error_set(err, ERROR_INDEX_OUT_OF_RANGE,
				 "the index at position 0 is out of range: the input is empty");
	if (per_line) {
		layout_copy(result, indices);
		result->dtype = in->dtype;
		return 0;
	}

	/* The indices' axes take the place of the gathered one. */
	uint32_t after = has_axis ? in->ndim - before - 1 : 0;
	result->ndim = before + indices->ndim + after;
	if (result->ndim > MAX_DIMS)
		return INVALID("the result would have %u dimensions and the limit is %d",
			       result->ndim, MAX_DIMS);
	memcpy(result->shape + before, indices->shape, indices->ndim * sizeof(uint64_t));
	memcpy(result->shape + before + indices->ndim, in->shape + in->ndim - after,
	       after * sizeof(uint64_t));
	return 0;
}

static int shape_of_intervals(const struct job_spec *spec, struct layout *result, struct error *err)
{
	result->ndim = 1;
	result->shape[0] = job_layout(spec, ROLE_OUT)->count;
	if (job_has(spec, ROLE_BASE) && job_layout(spec, ROLE_BASE)->dtype != result->dtype)
		return INVALID("out or its base is %s, but in is %s",
			       dtype_name(job_layout(spec, ROLE_BASE)->dtype),
			       dtype_name(result->dtype));

	uint64_t segments = job_layout(spec, ROLE_SEGMENTS)->count - 1;
	int status = count_check(spec, ROLE_BASE, result->shape[0], "as many as out", err);
	if (status == 0)
		status = count_check(spec, ROLE_FROM, segments, "one for each segment", err);
	if (status == 0)
		status = count_check(spec, ROLE_TO, segments, "one for each segment", err);
	return status;
}

static int shape_expanded(const struct job_spec *spec, struct layout *result, struct error *err)
{
	int status = count_check(spec, ROLE_IN, job_layout(spec, ROLE_SEGMENTS)->count - 1,
				 "one for each segment", err);
	return status < 0 ? status : shape_of_intervals(spec, result, err);
}

static int fft_options_check(const struct job_spec *spec, struct error *err)
{
	const struct layout *in = job_layout(spec, ROLE_IN);
	const struct axis_list *axes = &spec->options.axes, *size = &spec->options.size;
	if (in->ndim == 0)
		return needs_an_axis(spec, err);
	if (spec->op == OP_RFFT && dtype_is_complex(in->dtype))
		return INVALID("rfft needs real input, not %s; use fft", dtype_name(in->dtype));
	if (size->count && (axes->count ? size->count != axes->count : size->count > in->ndim))
		return INVALID("size has %" PRIu64 " lengths for %" PRIu64 " axes", size->count,
			       axes->count ? axes->count : in->ndim);
	for (uint64_t i = 0; i < size->count; i++)
		if (size->items[i] < DEFAULT_SIZE)
			return INVALID("a size cannot be %" PRId64, size->items[i]);
	return 0;
}

static int shape_transformed(const struct job_spec *spec, struct layout *result, struct error *err)
{
	int status = fft_options_check(spec, err);
	struct fft_pass passes[MAX_FFT_AXES];
	unsigned count = status < 0 ? 0 : job_fft_passes(spec, passes);
	for (unsigned i = 0; i < count && status == 0; i++) {
		if (passes[i].length == 0)
			return INVALID("%s of %s would have length 0; give a size of 1 or more",
				       op_name(spec->op),
				       layout_describe(job_layout(spec, ROLE_IN)).text);
		fft_pass_apply(&passes[i], result);
		status = layout_measure(result, "the result", err);
	}
	return status;
}

static int spectrum_options_check(const struct job_spec *spec, struct error *err)
{
	const struct job_options *options = &spec->options;
	const struct layout *in = job_layout(spec, ROLE_IN);
	if (in->ndim == 0)
		return needs_an_axis(spec, err);
	if (in->ndim == MAX_DIMS)
		return INVALID("the result would have over %d dimensions", MAX_DIMS);
	if (spec->stream.present && in->ndim > 1)
		return needs_one_line(spec, "a streamed spectrum", err);
	if (options->size.count != 1 || options->size.items[0] < 1 ||
	    options->size.items[0] > (int64_t)GIB)
		return INVALID("spectrum needs one size, from 1 to %" PRIu64, GIB);
	if (options->iq && in->dtype != DTYPE_UINT8 && in->dtype != DTYPE_INT8 &&
	    in->dtype != DTYPE_INT16)
		return INVALID("IQ samples must be uint8, int8 or int16, not %s",
			       dtype_name(in->dtype));
	if (options->iq && job_lines(spec).length % 2)
		return INVALID("IQ samples come in pairs, and there are %" PRIu64 " items",
			       job_lines(spec).length);
	if (options->shift && !options->iq && !dtype_is_complex(in->dtype))
		return INVALID(
			"shift needs complex or IQ samples: a real signal's spectrum is one-sided");
	return 0;
}

static int shape_framed(const struct job_spec *spec, struct layout *result, struct error *err)
{
	int status = spectrum_options_check(spec, err);
	if (status < 0)
		return status;
	const struct job_options *options = &spec->options;
	struct framing framing = job_framing(spec);
	bool one_mean = options->average == AVERAGE_ALL;
	if (one_mean && !framing.rows && !spec->stream.present)
		return INVALID("there is no frame to average: %" PRIu64
			       " samples, and the size is %" PRIu64,
			       framing.samples, framing.size);
	uint32_t axis =
		axis_position(options->axis.count ? options->axis.items[0] : -1, result->ndim);
	result->ndim--;
	memmove(result->shape + axis, result->shape + axis + 1,
		(result->ndim - axis) * sizeof(uint64_t));
	if (!one_mean)
		result->shape[result->ndim++] = framing.rows;
	result->shape[result->ndim++] = one_mean && !framing.rows ? 0 : framing.bins;
	return 0;
}

/* The capacity is what `out` states, or else enough for every item. */
static int shape_of_positions(const struct job_spec *spec, struct layout *result, struct error *err)
{
	const struct operand *out = job_operand(spec, ROLE_OUT);
	bool coordinates = spec->options.coordinates;
	if (coordinates && result->ndim == 0)
		return INVALID("the shape () has no coordinates");
	uint64_t columns = coordinates ? result->ndim : 1;
	if (out->has_shape && out->layout.count % columns)
		return INVALID("out has %" PRIu64 " items, which are not whole rows of %" PRIu64
			       " coordinates",
			       out->layout.count, columns);
	result->shape[0] = out->has_shape ? out->layout.count / columns : result->count;
	result->shape[1] = columns;
	result->ndim = coordinates ? 2 : 1;
	return 0;
}

static int dtype_derive(const struct job_spec *spec, struct layout *result, struct error *err)
{
	bool single = dtype_transforms_as_single(result->dtype);
	switch (operations[spec->op].dtype) {
	case AS_IN:
		break;
	case AS_OUT:
		result->dtype = job_layout(spec, ROLE_OUT)->dtype;
		break;
	case AS_INDICES:
		result->dtype = DTYPE_INT64;
		break;
	case AS_ACCUMULATED:
		return dtype_accumulated(spec, result, err);
	case AS_COMPLEX:
		result->dtype = complex_dtype_of(single);
		break;
	case AS_REAL:
		result->dtype = float_dtype_of(single || spec->options.iq);
		break;
	case AS_EVALUATED:
		return dtype_evaluated(spec, result, err);
	case AS_REDUCED:
		return dtype_reduced(spec, result, err);
	case AS_FLOAT:
		result->dtype = mean_dtype_of(result->dtype);
		break;
	case AS_TALLIED:
		result->dtype = job_has(spec, ROLE_VALUES)
					? sum_dtype_of(job_layout(spec, ROLE_VALUES)->dtype)
					: DTYPE_INT64;
		break;
	}
	return 0;
}

static int shape_derive(const struct job_spec *spec, struct layout *result, struct error *err)
{
	switch (operations[spec->op].shape) {
	case SHAPE_OF_IN:
		break;
	case SHAPE_OF_OUT:
		layout_copy(result, job_layout(spec, ROLE_OUT));
		break;
	case SHAPE_SCANNED:
		return shape_scanned(spec, result, err);
	case SHAPE_SORTED:
		return shape_sorted(spec, result, err);
	case SHAPE_ARGSORTED:
		return shape_argsorted(spec, result, err);
	case SHAPE_SEARCHED:
		return shape_searched(spec, result, err);
	case SHAPE_GATHERED:
		return shape_gathered(spec, result, err);
	case SHAPE_OF_INTERVALS:
		return shape_of_intervals(spec, result, err);
	case SHAPE_EXPANDED:
		return shape_expanded(spec, result, err);
	case SHAPE_TRANSFORMED:
		return shape_transformed(spec, result, err);
	case SHAPE_FRAMED:
		return shape_framed(spec, result, err);
	case SHAPE_OF_POSITIONS:
		return shape_of_positions(spec, result, err);
	case SHAPE_MAPPED:
		return shape_mapped(spec, result, err);
	case SHAPE_REDUCED:
		return shape_reduced(spec, result, err);
	case SHAPE_SELECTED:
		return shape_selected(spec, result, err);
	case SHAPE_SCATTERED:
		return shape_scattered(spec, result, err);
	case SHAPE_OF_BINS:
		return shape_of_bins(spec, result, err);
	case SHAPE_OF_TOP:
		return shape_of_top(spec, result, err);
	case SHAPE_OF_QUANTILES:
		return shape_of_quantiles(spec, result, err);
	case SHAPE_GROUPED:
		return shape_grouped(spec, result, err);
	}
	return 0;
}

static int output_fit(struct job_spec *spec, enum role role, const struct layout *result,
		      struct error *err)
{
	struct operand *out = job_operand(spec, role);
	if (out->layout.dtype && out->layout.dtype != result->dtype)
		return INVALID("%s is %s, but the result of %s is %s", role_name(role),
			       dtype_name(out->layout.dtype), op_name(spec->op),
			       layout_describe(result).text);
	if (out->has_shape && out->layout.count != result->count)
		return INVALID("%s has %" PRIu64 " items, but the result of %s has %" PRIu64 ": %s",
			       role_name(role), out->layout.count, op_name(spec->op), result->count,
			       layout_describe(result).text);
	if (!out->has_shape)
		layout_copy(&out->layout, result);
	out->has_shape = true;
	return 0;
}

/* The other outputs mostly have the shape of `out`. */
static int other_output_fit(struct job_spec *spec, enum role role, const struct layout *of_out,
			    struct error *err)
{
	struct layout result;
	layout_copy(&result, role == ROLE_INVERSE_OUT ? job_layout(spec, ROLE_IN) : of_out);
	result.dtype = DTYPE_INT64;
	int status = 0;
	if (role == ROLE_VALUES_OUT)
		result.dtype = job_layout(spec, ROLE_VALUES)->dtype;
	if (role == ROLE_VALUES_OUT && op_has_option(spec->op, OPTION_REDUCTION))
		status = reduction_dtype_derive(spec, role, &result.dtype, err);
	unsigned number = 1 + role_place_in_list(role);
	if (role_list(role))
		result.dtype = spec->expression ? job_result_dtype(spec, number)
						: job_layout(spec, key_role(number))->dtype;
	if (status == 0)
		status = layout_measure(&result, "the result", err);
	return status < 0 ? status : output_fit(spec, role, &result, err);
}

int job_fit_outputs(struct job_spec *spec, struct error *err)
{
	struct layout result;
	layout_copy(&result, job_layout(spec, ROLE_IN));
	int status = common_check(spec, err);
	if (status == 0)
		status = dtype_derive(spec, &result, err);
	if (status == 0)
		status = shape_derive(spec, &result, err);
	if (status == 0)
		status = layout_measure(&result, "the result", err);
	if (status == 0)
		status = output_fit(spec, ROLE_OUT, &result, err);
	FOR_EACH_ROLE(role, spec->roles & ROLES_OUTPUTS & ~HAS(OUT)) {
		if (status == 0)
			status = other_output_fit(spec, role, &result, err);
	}
	return status;
}
