/* Hands the items of a job's result to its destinations. */
#include "result.h"

#include "progress.h"
#include "util/display.h"

int result_open(struct result *result, const char *path, enum output_format format)
{
	if (!path)
		return 0;
	result->kind = is_name(path) ? RESULT_RESIDENT : RESULT_FILE;
	return is_name(path) ? name_from_spelling(path, &result->name)
			     : output_open(&result->output, path, format);
}

void result_done(struct result *result)
{
	output_done(&result->output);
	plot_done(result->plot);
	table_result_done(&result->table);
	place_done(&result->place);
}

int result_attach(struct result *result, struct griddle_conn *conn, uint32_t flags)
{
	const struct name *name = &result->name;
	if (name->has_range)
		return name_open(name, conn, &result->resident);

	struct griddle_error error;
	if (griddle_array_open(conn, name->text, GRIDDLE_NAME_REPLACE | flags,
			       &result->resident.array, &error) < 0)
		return FAIL("%s: %s", name->spelling, error.message);
	return 0;
}

int result_set_signal(struct result *result, struct griddle_signal signal)
{
	struct griddle_error error;
	signal.size = sizeof signal;
	if (griddle_array_set_signal(result->resident.array, &signal, &error) < 0)
		return FAIL("%s: %s", result->name.spelling, error.message);
	return 0;
}

/* A flat result may fill rows and rows may fill a flat range, but other shapes must agree. */
static bool shapes_fit(const struct griddle_layout *a, const struct griddle_layout *b)
{
	if (a->ndim <= 1 || b->ndim <= 1)
		return a->count == b->count;
	return a->ndim == b->ndim && memcmp(a->shape, b->shape, a->ndim * sizeof *a->shape) == 0;
}

static int check_range(const struct result *result)
{
	const struct griddle_layout *range = &result->resident.layout,
				    *made = &result->place.layout;
	if (range->dtype == made->dtype && shapes_fit(range, made))
		return 0;
	return FAIL("%s: holds %s of shape %s, but the result is %s of shape %s",
		    result->name.spelling, griddle_dtype_name(range->dtype),
		    shape_text_of(range).text, griddle_dtype_name(made->dtype),
		    shape_text_of(made).text);
}

int result_fit_resident(struct result *result)
{
	int status = result->name.has_range ? check_range(result) : 0;
	result->resident.layout = result->place.layout;
	return status;
}

const struct place *result_place(const struct result *result, bool last_round)
{
	bool direct = result->kind == RESULT_RESIDENT && last_round && !result->staged;
	return direct ? &result->resident : &result->place;
}

bool result_is_plain(const struct result *result)
{
	return result->kind == RESULT_FILE && !result->plot && !result->table.kind &&
	       output_is_plain(&result->output);
}

int result_begin(struct result *result)
{
	if (result->begun || result->kind != RESULT_FILE)
		return 0;
	result->begun = true;
	progress_yield_to(result->output.sink.fd);
	return result->table.kind ? 0 : output_begin(&result->output, &result->place.layout);
}

int result_take(struct result *result, const void *items, size_t bytes)
{
	if (result->plot)
		plot_add(result->plot, items, bytes);
	if (result->table.kind)
		return spool_append(&result->table.items, items, bytes, "the result");
	return result->kind == RESULT_FILE ? output_write(&result->output, items, bytes) : 0;
}

int result_finish(struct result *result)
{
	int status = 0;
	if (result->table.kind)
		status = table_result_finish(&result->table, &result->place.layout,
					     result->kind == RESULT_FILE ? &result->output : NULL);
	if (!status && result->kind == RESULT_FILE)
		status = output_finish(&result->output);
	if (!status && result->plot)
		status = plot_finish(result->plot);
	return status;
}
