/* Gives the names in an expression their meanings: the inputs of the command line, and the columns
 * of those that are tables.
 *
 * A table's own input holds its text, and the first of its columns that the job takes. Its other
 * columns follow the last input. */
#include "comparisons.h"
#include "run.h"

struct binding {
	struct run *run;
	struct wording *wording;
	struct variable variables[MAX_WORDING_NAMES];
	const char *column_names[MAX_WORDING_NAMES]; /* those that can be nothing else */
	size_t column_name_count;
};

static size_t operand_named(const struct run *run, const char *name)
{
	size_t index = 0;
	while (index < run->arguments->operand_count &&
	       !(run->input_names[index] && strcmp(run->input_names[index], name) == 0))
		index++;
	return index;
}

static bool is_operand_name(const struct run *run, const char *name)
{
	return operand_named(run, name) < run->arguments->operand_count;
}

/* The inputs with no name take those of x, y and z that are left. A table needs none. */
static int name_operands(struct run *run)
{
	static const char *const usual[] = {"x", "y", "z"};
	const struct arguments *arguments = run->arguments;
	for (size_t i = 0; i < arguments->operand_count; i++) {
		const char *name = arguments->operand_names[i];
		if (name && is_operand_name(run, name))
			return FAIL_USAGE("two inputs are named %s", name);
		run->input_names[i] = name;
	}
	for (size_t i = 0; i < arguments->operand_count; i++)
		for (size_t next = 0; !run->input_names[i] && next < COUNT_OF(usual); next++)
			run->input_names[i] =
				is_operand_name(run, usual[next]) ? NULL : usual[next];
	return 0;
}

static struct griddle_operand *next_operand(struct run *run)
{
	run->job.more_in = run->more_in;
	return run->input_count ? &run->more_in[run->job.more_in_count++] : &run->job.in;
}

static struct text *text_of(const struct run *run, size_t operand)
{
	return text_kept_by(&run->inputs[operand].input);
}

/* A name that was given with NAME=IN hides a column, and a column hides a constant. */
static int find_column(struct binding *binding, size_t name, size_t operand)
{
	const struct run *run = binding->run;
	const char *word = binding->wording->names[name];
	struct variable *variable = &binding->variables[name];
	struct text *text = text_of(run, operand);
	size_t namesake = operand_named(run, word);
	bool names_operand = namesake < run->arguments->operand_count;
	if (!text || !binding->wording->is_used[name] ||
	    (names_operand && run->arguments->operand_names[namesake]))
		return 0;

	struct choice choice;
	bool found = true;
	int status =
		binding->wording->is_needed[name] ? 0 : names_include(&text->table, word, &found);
	if (!status && found)
		status = names_find(&text->table, word, &choice, &found);
	if (status || !found)
		return status;
	if (variable->text)
		return FAIL("%s and %s both have a column '%s'; put one of the two on the device, "
			    "and give it as NAME=@ARRAY",
			    variable->text->table.name, text->table.name, word);
	if (names_operand && namesake != operand)
		return FAIL("%s is both a column of %s and the input %s; give that another name, "
			    "as NAME=IN",
			    word, text->table.name, run->inputs[namesake].name);
	*variable = (struct variable){.text = text, .choice = choice};
	return 0;
}

/* The number of the wording's name that stands for an operand as a whole, or the count of names. */
static size_t own_name(const struct binding *binding, size_t operand)
{
	const struct wording *wording = binding->wording;
	size_t name = 0;
	while (name < wording->name_count &&
	       (!wording->is_used[name] || binding->variables[name].text ||
		operand_named(binding->run, wording->names[name]) != operand))
		name++;
	return name;
}

static bool has_variables(const struct binding *binding, const struct text *text)
{
	for (size_t name = 0; name < binding->wording->name_count; name++)
		if (binding->variables[name].text == text)
			return true;
	return false;
}

static bool looks_like_table(const struct table *table)
{
	return table->header.first.start || (table->dialect.width > 1 && !table->is_single_row);
}

/* A text stays a table if its columns are used, or if that alone could be meant. */
static int settle_text(struct binding *binding, size_t operand)
{
	struct job_input *in = &binding->run->inputs[operand];
	struct text *text = text_of(binding->run, operand);
	struct table *table = &text->table;
	size_t own = own_name(binding, operand);
	bool is_named = own < binding->wording->name_count;
	bool gets_a_column = operand == 0 && binding->run->arguments->append;
	if (!gets_a_column && !has_variables(binding, text) &&
	    (is_named || !looks_like_table(table))) {
		int status = text_read_array(&in->input);
		in->place.layout = in->input.layout;
		*in->operand = place_operand(&in->place);
		return status;
	}
	int status = names_choose(table, &text->choices);
	if (status || !is_named)
		return status;
	if (!table->options.column && table->dialect.width > 1)
		return names_refuse(table, binding->wording->names[own]);
	binding->variables[own] = (struct variable){.text = text, .choice = text->choices.column};
	return 0;
}

/* A name that is compared with a column of words has more likely lost its quotes. */
static int refuse_name(const struct binding *binding, struct word *word, struct table *table)
{
	const char *name = binding->wording->names[word->name];
	const struct word *partner = word_partner(word, -1);
	const struct variable *other =
		partner && partner->kind == WORD_NAME ? &binding->variables[partner->name] : NULL;
	if (other && other->text &&
	    !(table_value_columns(&other->text->table) & column_bit(other->choice.index)))
		return FAIL("%s: has no column '%s'; to compare with that text, write \"%s\"",
			    other->text->table.name, name, name);
	return names_refuse(table, name);
}

/* If there is no table to list the columns of, the library says what the inputs are called. */
static int check_known(const struct binding *binding)
{
	const struct run *run = binding->run;
	const struct wording *wording = binding->wording;
	struct table *table = NULL;
	for (size_t operand = 0; !table && operand < run->arguments->operand_count; operand++) {
		struct text *text = text_of(run, operand);
		table = text && (looks_like_table(&text->table) || !span_bytes(text->table.text))
				? &text->table
				: NULL;
	}
	FOR_EACH_WORD(word, wording)
	{
		if (table && word->kind == WORD_NAME && wording->is_needed[word->name] &&
		    !binding->variables[word->name].text &&
		    !is_operand_name(run, wording->names[word->name]))
			return refuse_name(binding, word, table);
	}
	return 0;
}

static int open_operands(struct binding *binding, struct input_options options)
{
	struct run *run = binding->run;
	const struct wording *wording = binding->wording;
	size_t count = run->arguments->operand_count;
	for (size_t name = 0; name < wording->name_count; name++)
		if (wording->is_needed[name] && !is_operand_name(run, wording->names[name]))
			binding->column_names[binding->column_name_count++] = wording->names[name];
	options.names = binding->column_names;
	options.name_count = binding->column_name_count;

	int status = 0;
	for (size_t operand = 0; !status && operand < count; operand++) {
		status = job_input_open(run, run->arguments->operands[operand], options,
					next_operand(run));
		/* They have served to find the header, and do not outlast the binding. */
		if (text_of(run, operand))
			text_of(run, operand)->table.options.name_count = 0;
		for (size_t name = 0; !status && name < wording->name_count; name++)
			status = find_column(binding, name, operand);
	}
	if (!status)
		status = check_known(binding);
	for (size_t operand = 0; !status && operand < count; operand++) {
		status = text_of(run, operand) ? settle_text(binding, operand) : 0;
		if (!status && !text_of(run, operand) && !run->input_names[operand])
			return FAIL_USAGE("only three inputs can go without a name; write NAME=%s",
					  run->arguments->operands[operand]);
	}
	return status;
}

/* As numbers, codes would lose their leading zeros, and long numbers perhaps their last digits. */
static int needs_own_cells(struct text *text, struct choice choice, bool *ret_needs)
{
	*ret_needs = choice.type == TYPE_TEXT ||
		     !(text->table.dialect.number_columns & column_bit(choice.index));
	if (*ret_needs)
		return 0;
	AUTO_SPOOL cells = {0};
	struct column column;
	choice.is_key = true;
	int status = text_read_column(text, &choice, USE_GROUPS, &cells, &column);
	*ret_needs = !status && (column_has_words(&column) || column.has_fine_values ||
				 column.first_long_whole);
	return status;
}

/* Of a table, a select gives the rows, or the numbers or cells of --column. */
static int choose_selected(struct run *run, struct text *text, const char **ret_ending)
{
	struct result *result = &run->results[0];
	const struct choice choice = text->choices.column;
	*ret_ending = ", position()";
	if (!text->table.options.column) {
		result->table = (struct table_result){.kind = TABLE_RESULT_SOME_ROWS, .text = text};
		return job_check_rows_output(run, text, "select");
	}
	bool gives_cells = false;
	int status = result_is_text(result) ? needs_own_cells(text, choice, &gives_cells) : 0;
	if (status || gives_cells) {
		result->table = (struct table_result){.kind = TABLE_RESULT_CELLS, .text = text};
		return status;
	}
	*ret_ending = "";
	AUTO_SPOOL items = {0};
	uint32_t dtype;
	status = text_read_numbers(text, &choice, &items, &dtype);
	if (!status)
		job_input_take_items(&run->inputs[0], dtype, &items);
	return status;
}

static int add_variable(struct run *run, struct variable *variable, const char *name)
{
	size_t index = 0;
	while (text_of(run, index) != variable->text)
		index++;
	if (run->inputs[index].input.holds_items) {
		if (run->input_count == MAX_JOB_INPUTS)
			return FAIL_USAGE("an expression can have at most %d inputs and columns",
					  MAX_JOB_INPUTS);
		const char *table_name = run->inputs[index].name;
		index = (size_t)(job_input_add(run, table_name, next_operand(run)) - run->inputs);
	}
	run->input_names[index] = name;
	job_input_take_items(&run->inputs[index], variable->dtype, &variable->items);
	return 0;
}

/* A table of which the job takes no column still gives it an item for each row. */
static int add_rows(struct job_input *in, struct text *text)
{
	AUTO_SPOOL cells = {0};
	AUTO_SPOOL items = {0};
	const char *at = text->table.body.start;
	int status = column_collect(&text->table, &at, 0, 1, &cells);
	size_t count = cells.used / sizeof(struct cell);
	if (!status)
		status = spool_reserve(&items, count, in->name);
	if (status)
		return status;
	memset(items.data, 0, items.used = count);
	job_input_take_items(in, GRIDDLE_BOOL, &items);
	return 0;
}

static int add_columns(struct binding *binding)
{
	struct run *run = binding->run;
	size_t count = run->arguments->operand_count;
	for (size_t operand = 0; operand < count; operand++)
		run->input_names[operand] =
			text_of(run, operand) ? NULL : run->input_names[operand];
	int status = comparisons_read(binding->wording, binding->variables);
	for (size_t name = 0; !status && name < binding->wording->name_count; name++)
		if (binding->variables[name].text)
			status = add_variable(run, &binding->variables[name],
					      binding->wording->names[name]);
	for (size_t operand = 0; !status && operand < count; operand++)
		if (text_of(run, operand) && !run->inputs[operand].input.holds_items)
			status = add_rows(&run->inputs[operand], text_of(run, operand));
	return status;
}

static int choose_new_column(struct run *run, struct text *text)
{
	run->results[0].table = (struct table_result){
		.kind = TABLE_RESULT_NEW_COLUMN,
		.text = text,
		.append = run->arguments->append,
		.row_count = run->inputs[0].place.layout.count,
	};
	int status = job_check_append(run, &text->table);
	return status ? status : job_check_rows_output(run, text, "--append");
}

static int bind_names(struct binding *binding, const struct input_options *options)
{
	struct run *run = binding->run;
	int status = open_operands(binding, *options);
	if (status)
		return status;

	struct text *text = text_of(run, 0);
	const struct choice shown = text ? text->choices.column : (struct choice){0};
	const char *ending = "";
	if (arguments_have(run->arguments, CLI_INDICES))
		ending = ", position()";
	else if (run->job.op == GRIDDLE_SELECT && text)
		status = choose_selected(run, text, &ending);
	if (!status)
		status = add_columns(binding);
	if (!status && text && run->arguments->append)
		status = choose_new_column(run, text);
	/* This comes last, since reading numbers uses the text's own column too. */
	if (!status && text && run->results[0].table.kind == TABLE_RESULT_CELLS)
		status = text_read_column(text, &shown, USE_GROUPS, &text->cells, &text->column);
	return status ? status : wording_spell(binding->wording, ending);
}

int variables_open(struct run *run, struct input_options options)
{
	struct binding binding = {.run = run, .wording = &run->wording};
	int status = name_operands(run);
	if (!status)
		status = wording_read(&run->wording, run->arguments->expression);
	if (!status)
		status = bind_names(&binding, &options);
	for (size_t name = 0; name < run->wording.name_count; name++) {
		spool_done(&binding.variables[name].items);
		spool_done(&binding.variables[name].cells);
	}
	run->job.expression = run->wording.text.data;
	run->job.input_names = run->input_names;
	return status;
}
