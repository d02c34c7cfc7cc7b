/* Prepares the top of a table's column, which its missing cells must not lead as NaN would. */
#include "format/number_kind.h"
#include "run.h"
#include "text/keys.h"

void keys_reverse(struct spool *keys, uint32_t dtype)
{
	size_t item_bytes = griddle_dtype_bytes(dtype);
	for (size_t at = 0; at < keys->used; at += item_bytes) {
		void *key = keys->data + at;
		if (dtype == GRIDDLE_INT64)
			*(int64_t *)key = ~*(int64_t *)key;
		else
			number_store_float(-number_value_of(key, dtype), dtype, key);
	}
}

/* The smallest of the reversed keys are at the same positions as the largest, but NaN is last. */
static void seek_smallest(struct run *run, struct spool *keys, uint32_t dtype)
{
	if (!(run->job.flags & GRIDDLE_SMALLEST))
		keys_reverse(keys, dtype);
	run->job.flags |= GRIDDLE_SMALLEST;
}

static int check_key(struct run *run, const struct choices *choices)
{
	if (choices->key_count > 1)
		return FAIL_USAGE("top --by takes one column; sort --by orders rows by several");
	if (choices->keys[0].direction == DIRECTION_DESCENDING && run->job.flags & GRIDDLE_SMALLEST)
		return FAIL_USAGE(":desc and --smallest contradict each other");
	if (choices->keys[0].direction == DIRECTION_ASCENDING)
		run->job.flags |= GRIDDLE_SMALLEST;
	return 0;
}

int table_top_open(struct run *run, struct text *text)
{
	bool gives_rows = !arguments_have(run->arguments, CLI_INDICES);
	int status = gives_rows ? job_check_rows_output(run, text, "top --by") : 0;
	if (!status)
		status = names_choose(&text->table, &text->choices);
	if (!status)
		status = check_key(run, &text->choices);

	AUTO_SPOOL cells = {0};
	AUTO_SPOOL keys = {0};
	struct column column;
	uint32_t dtype;
	if (!status)
		status = text_read_column(text, &text->choices.keys[0], USE_ORDER, &cells, &column);
	if (!status)
		status = keys_for_order(&column, &keys, &dtype);
	if (status)
		return status;
	seek_smallest(run, &keys, dtype);
	job_input_take_items(&run->inputs[0], dtype, &keys);
	if (gives_rows)
		run->results[0].table =
			(struct table_result){.kind = TABLE_RESULT_SOME_ROWS, .text = text};
	return 0;
}

/* The missing cells are put last, and k stops short of them. */
void table_top_leave_out_missing(struct run *run)
{
	struct input *input = &run->inputs[0].input;
	uint32_t dtype = input->layout.dtype;
	if (!input->holds_items || !dtype_is_float(dtype))
		return;
	if (run->results[0].role != ROLE_OUT)
		seek_smallest(run, &input->items, dtype);

	uint64_t present_count = 0;
	for (size_t at = 0; at < input->items.used; at += griddle_dtype_bytes(dtype)) {
		void *item = input->items.data + at;
		if (!isnan(number_value_of(item, dtype)))
			present_count++;
		else if (!(run->job.flags & GRIDDLE_SMALLEST))
			number_store_float(-INFINITY, dtype, item);
	}
	run->job.k = min_u64(run->job.k, present_count);
}
