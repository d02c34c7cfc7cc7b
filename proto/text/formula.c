/* The grammar, by recursive descent. Terms are made as the text is read, unless it is only being
 * surveyed. */
#include "proto/text/formula.h"

#include <math.h>
#include <string.h>

#include "proto/base/nearest.h"
#include "proto/text/builtins.h"

struct input_name {
	const char *text;
	size_t input;
};

struct parser {
	const struct formula_source *source;
	const char *text_end;
	struct token token; /* the next one that is not yet taken */
	unsigned depth;
	const struct input_name *sorted_names;
	size_t name_count;
	struct graph *graph; /* NULL in a survey, where values mean nothing */
	bool *used;          /* only in a survey */
	struct error *err;
};

#define REFUSE(token, ...)                                                                         \
	(error_set(parser->err, ERROR_INVALID, __VA_ARGS__), fail_at(parser, token))

static int fail_at(const struct parser *parser, struct token token)
{
	return error_name_token(parser->err, parser->source->text, token);
}

/* Blames the token for a failure to make the latest terms. */
static int terms_check(const struct parser *parser, struct token token)
{
	return parser->graph && parser->graph->has_failed ? fail_at(parser, token) : 0;
}

static int advance(struct parser *parser)
{
	return token_read(parser->token.end, parser->text_end, &parser->token, parser->err) < 0
		       ? fail_at(parser, parser->token)
		       : 0;
}

static bool is_at(const struct parser *parser, const char *spelling)
{
	return token_is(parser->token, spelling);
}

/* What to write in place of a token that people bring from Python or from C, or NULL. */
static const char *advice_for(struct token token)
{
	static const struct {
		const char *spellings[2], *advice;
	} rows[] = {
		{{"and", "&&"}, "write &, with each comparison in parentheses: (x > 0) & (y > 0)"},
		{{"or", "||"}, "write |, with each comparison in parentheses: (x > 0) | (y > 0)"},
		{{"not", "!"}, "write ~, with the comparison in parentheses: ~(x > 0)"},
		{{"=", "is"}, "write == to compare; there are no assignments or keyword arguments"},
		{{"if", "?"}, "write where(condition, a, b)"},
		{{"[", "@"},
		 "an expression takes one item of each input at a time, so it has no "
		 "indexing, lists or matrix products"},
	};
	for (size_t i = 0; i < COUNT_OF(rows); i++)
		if (token_is(token, rows[i].spellings[0]) || token_is(token, rows[i].spellings[1]))
			return rows[i].advice;
	return token.kind == TOKEN_STRING
		       ? "an expression has numbers but no strings; a name goes in backquotes"
		       : NULL;
}

static int unexpected(const struct parser *parser, const char *expected)
{
	const char *advice = advice_for(parser->token);
	return advice ? REFUSE(parser->token, "%s", advice)
		      : REFUSE(parser->token, "expected %s", expected);
}

static int expect(struct parser *parser, const char *symbol, const char *expected)
{
	return is_at(parser, symbol) ? advance(parser) : unexpected(parser, expected);
}

/* ---- Names ---- */

static int names_order(const void *a, const void *b)
{
	return strcmp(((const struct input_name *)a)->text, ((const struct input_name *)b)->text);
}

static int name_compare(const void *token, const void *entry)
{
	return token_compare(*(const struct token *)token,
			     ((const struct input_name *)entry)->text);
}

/* Returns its entry among the sorted names, or NULL. */
static const struct input_name *input_find(const struct parser *parser, struct token name)
{
	return bsearch(&name, parser->sorted_names, parser->name_count,
		       sizeof *parser->sorted_names, name_compare);
}

static int input_use(struct parser *parser, struct token name, const struct input_name *entry,
		     struct value *ret_value)
{
	const struct input_name *first = parser->sorted_names,
				*last = first + parser->name_count - 1;
	if ((entry > first && names_order(entry - 1, entry) == 0) ||
	    (entry < last && names_order(entry, entry + 1) == 0))
		return REFUSE(name, "several inputs have this name");
	size_t input = entry->input;
	if (parser->graph)
		*ret_value = value_of_term(
			graph_input(parser->graph, input, parser->source->dtypes[input]));
	else
		parser->used[input] = true;
	return terms_check(parser, name);
}

static bool constant_find(struct token name, struct scalar *ret_constant)
{
	static const struct {
		const char *name;
		double real;
	} reals[] = {{"pi", M_PI}, {"e", M_E}, {"inf", INFINITY}, {"nan", NAN}};
	for (size_t i = 0; i < COUNT_OF(reals); i++) {
		*ret_constant = scalar_of_real(reals[i].real);
		if (token_is(name, reals[i].name))
			return true;
	}
	*ret_constant = scalar_of_integer(SCALAR_BOOL, token_is(name, "True"));
	return token_is(name, "True") || token_is(name, "False");
}

/* By NumPy's name, or by that of Python's type. */
static enum dtype dtype_find(struct token name)
{
	for (enum dtype dtype = DTYPE_BOOL; dtype < DTYPE_COUNT; dtype++)
		if (token_compare(name, dtype_name(dtype)) == 0)
			return dtype;
	return token_compare(name, "bool_") == 0     ? DTYPE_BOOL
	       : token_compare(name, "int") == 0     ? DTYPE_INT64
	       : token_compare(name, "float") == 0   ? DTYPE_FLOAT64
	       : token_compare(name, "complex") == 0 ? DTYPE_COMPLEX128
						     : DTYPE_NONE;
}

static int name_refuse(const struct parser *parser, struct token name)
{
	static const char *const constants[] = {"pi", "inf", "nan", "True", "False"};
	const struct formula_source *source = parser->source;
	bool is_quoted = name.kind == TOKEN_QUOTED_NAME;
	if (advice_for(name))
		return REFUSE(name, "%s", advice_for(name));
	if (!is_quoted && (builtin_find(name) || dtype_find(name)))
		return REFUSE(name, "no input has this name, and the function needs its arguments");
	struct shown_word word = word_show(name.start + is_quoted, name.end - is_quoted);
	const char *near = nearest(word.text, source->names, source->input_count);
	if (!near)
		near = nearest(word.text, constants, COUNT_OF(constants));
	if (near)
		return REFUSE(name, "no input has this name; did you mean %s%s%s?",
			      strpbrk(near, " -.(") ? "`" : "",
			      word_show(near, near + strlen(near)).text,
			      strpbrk(near, " -.(") ? "`" : "");
	if (!parser->name_count)
		return REFUSE(name, "no input has this name, or any other");
	const char *first = source->names[0] ? source->names[0] : parser->sorted_names->text;
	return REFUSE(name, "no input has this name; the first is called '%s'",
		      word_show(first, first + strlen(first)).text);
}

static int function_refuse(const struct parser *parser, struct token name)
{
	static const char *const reductions[] = {"sum", "prod", "mean",  "var",    "std",
						 "any", "all",  "count", "argmin", "argmax"};
	if (advice_for(name))
		return REFUSE(name, "%s", advice_for(name));
	for (size_t i = 0; i < COUNT_OF(reductions); i++)
		if (token_is(name, reductions[i]))
			return REFUSE(name,
				      "this is a reduction, which is a job of its own: reduce");
	struct shown_word word = word_show(name.start, name.end);
	const char *near = builtin_nearest(word.text);
	if (!near)
		near = nearest(word.text, dtype_names, DTYPE_COUNT - 1);
	return near ? REFUSE(name, "there is no such function; did you mean %s?", near)
		    : REFUSE(name, "there is no such function");
}

/* Takes "np." or "numpy.", unless an input has that name. Returns 1 if it did. */
static int prefix_take(struct parser *parser)
{
	if ((!is_at(parser, "np") && !is_at(parser, "numpy")) || *parser->token.end != '.' ||
	    input_find(parser, parser->token))
		return 0;
	parser->token.end++;
	if (advance(parser) < 0)
		return -EINVAL;
	return parser->token.kind == TOKEN_WORD ? 1
						: unexpected(parser, "a function or a constant");
}

/* ---- Values ---- */

// NOLINTBEGIN(misc-no-recursion): factor_read bounds the depth.
static int value_read(struct parser *parser, struct value *ret_value);

/* Reads the dtype that ends a call of astype, and casts the value to it. */
static int astype_finish(struct parser *parser, struct token call, struct value *value)
{
	if (prefix_take(parser) < 0)
		return -EINVAL;
	bool is_name = parser->token.kind == TOKEN_WORD || parser->token.kind == TOKEN_STRING;
	enum dtype dtype = is_name ? dtype_find(parser->token) : DTYPE_NONE;
	if (!dtype)
		return REFUSE(parser->token, "expected a dtype, such as float32");
	if (advance(parser) < 0 || expect(parser, ")", "')'") < 0)
		return -EINVAL;
	if (parser->graph)
		*value = cast_apply(parser->graph, value, dtype);
	return terms_check(parser, call);
}

/* Reads from after the opening parenthesis to after the closing one. */
static int arguments_read(struct parser *parser, struct token name, const struct builtin *builtin,
			  struct value arguments[MAX_ARGUMENTS])
{
	unsigned count = 0, least = builtin->least_arguments, most = builtin->most_arguments;
	for (; !is_at(parser, ")") && count < most; count++) {
		bool is_none = count && builtin->traits & TAKES_NONE && is_at(parser, "None");
		int status = is_none ? advance(parser) : value_read(parser, &arguments[count]);
		if (status == 0 && !is_at(parser, ")"))
			status = expect(parser, ",", "an operator, a comma or ')'");
		if (status < 0)
			return status;
	}
	if (count >= least && is_at(parser, ")"))
		return advance(parser);
	if (least < most)
		return REFUSE(name, "this takes %u to %u arguments", least, most);
	return REFUSE(name, "this takes %u argument%s", most, most == 1 ? "" : "s");
}

static int call_read(struct parser *parser, struct token name, struct value *ret_value)
{
	static const struct builtin cast = {.least_arguments = 1, .most_arguments = 1};
	const struct builtin *builtin = builtin_find(name);
	enum dtype dtype = builtin ? DTYPE_NONE : dtype_find(name);
	if (!builtin && !dtype && !token_is(name, "astype"))
		return function_refuse(parser, name);
	int status = advance(parser);
	if (status == 0 && !builtin && !dtype) {
		status = value_read(parser, ret_value);
		if (status == 0)
			status = expect(parser, ",", "a comma, and then a dtype");
		return status < 0 ? status : astype_finish(parser, name, ret_value);
	}
	struct value arguments[MAX_ARGUMENTS] = {0};
	if (status == 0)
		status = arguments_read(parser, name, builtin ? builtin : &cast, arguments);
	if (status < 0 || !parser->graph)
		return status;
	*ret_value = builtin ? builtin_apply(parser->graph, builtin, arguments)
			     : cast_apply(parser->graph, arguments, dtype);
	return terms_check(parser, name);
}

static int named_read(struct parser *parser, struct value *ret_value)
{
	int has_prefix = prefix_take(parser);
	struct token name = parser->token;
	if (has_prefix < 0 || advance(parser) < 0)
		return -EINVAL;
	if (name.kind == TOKEN_WORD && is_at(parser, "("))
		return call_read(parser, name, ret_value);
	const struct input_name *entry = has_prefix ? NULL : input_find(parser, name);
	if (entry)
		return input_use(parser, name, entry, ret_value);
	if (constant_find(name, &ret_value->scalar))
		return 0;
	if (has_prefix)
		return REFUSE(name, "expected pi, e, inf, nan, or a function with its arguments");
	return is_at(parser, "=") ? unexpected(parser, "an operator") : name_refuse(parser, name);
}

static int atom_read(struct parser *parser, struct value *ret_value)
{
	*ret_value = (struct value){0};
	if (parser->token.kind == TOKEN_WORD || parser->token.kind == TOKEN_QUOTED_NAME)
		return named_read(parser, ret_value);
	if (parser->token.kind == TOKEN_NUMBER)
		return token_number(parser->token, &ret_value->scalar, parser->err) < 0
			       ? fail_at(parser, parser->token)
			       : advance(parser);
	int status = expect(parser, "(", "a name, a number or '('");
	if (status == 0)
		status = value_read(parser, ret_value);
	return status < 0 ? status : expect(parser, ")", "an operator or ')'");
}

/* Reads from a dot on. */
static int attribute_read(struct parser *parser, struct value *value)
{
	if (advance(parser) < 0)
		return -EINVAL;
	struct token name = parser->token;
	if (is_at(parser, "astype"))
		return advance(parser) < 0 || expect(parser, "(", "'('") < 0
			       ? -EINVAL
			       : astype_finish(parser, name, value);
	if (!is_at(parser, "real") && !is_at(parser, "imag"))
		return REFUSE(name,
			      "expected real, imag or astype; write any other function before "
			      "its arguments, and a name that has a dot in backquotes");
	if (parser->graph)
		*value = builtin_apply(parser->graph, builtin_find(name), value);
	return terms_check(parser, name) < 0 ? -EINVAL : advance(parser);
}

/* ---- Operators ---- */

/* Python's, from the loosest. */
enum precedence {
	COMPARISON,
	BITWISE_OR,
	BITWISE_XOR,
	BITWISE_AND,
	SHIFT,
	SUM,
	PRODUCT,
	PREFIX,
	POWER
};

struct operator_row {
	const char *symbol, *function;
	enum precedence precedence;
};

/* The next token as an operator of a precedence from `least` to `most`, or NULL. */
static const struct operator_row *operator_at(const struct parser *parser, enum precedence least,
					      enum precedence most)
{
	static const struct operator_row rows[] = {
		{"==", "equal", COMPARISON},
		{"!=", "not_equal", COMPARISON},
		{"<", "less", COMPARISON},
		{"<=", "less_equal", COMPARISON},
		{">", "greater", COMPARISON},
		{">=", "greater_equal", COMPARISON},
		{"|", "bitwise_or", BITWISE_OR},
		{"^", "bitwise_xor", BITWISE_XOR},
		{"&", "bitwise_and", BITWISE_AND},
		{"<<", "left_shift", SHIFT},
		{">>", "right_shift", SHIFT},
		{"+", "add", SUM},
		{"-", "subtract", SUM},
		{"*", "multiply", PRODUCT},
		{"/", "divide", PRODUCT},
		{"//", "floor_divide", PRODUCT},
		{"%", "remainder", PRODUCT},
		{"+", "positive", PREFIX},
		{"-", "negative", PREFIX},
		{"~", "invert", PREFIX},
		{"**", "power", POWER},
	};
	for (size_t i = 0; i < COUNT_OF(rows) && parser->token.kind == TOKEN_SYMBOL; i++)
		if (rows[i].precedence >= least && rows[i].precedence <= most &&
		    is_at(parser, rows[i].symbol))
			return &rows[i];
	return NULL;
}

static int factor_read(struct parser *parser, struct value *ret_value);
static int operations_read(struct parser *parser, enum precedence least, struct value *ret_value);

/* Reads an operator and what is on its right, and applies it. *value is what is on its left. */
static int operation_read(struct parser *parser, const struct operator_row *row,
			  struct value *value)
{
	struct token symbol = parser->token;
	struct value operands[2] = {*value}, *right = &operands[row->precedence != PREFIX];
	int status = advance(parser);
	if (status == 0)
		status = row->precedence >= PRODUCT
				 ? factor_read(parser, right)
				 : operations_read(parser, row->precedence + 1, right);
	if (status == 0 && row->precedence == COMPARISON &&
	    operator_at(parser, COMPARISON, COMPARISON))
		return REFUSE(parser->token,
			      "comparisons cannot be chained, and & and | bind more tightly than "
			      "they do; write (a < b) & (b < c)");
	if (status < 0 || !parser->graph)
		return status;
	*value = operator_apply(parser->graph, builtin_named(row->function), operands);
	return terms_check(parser, symbol);
}

static int power_read(struct parser *parser, struct value *ret_value)
{
	int status = atom_read(parser, ret_value);
	while (status == 0 && is_at(parser, "."))
		status = attribute_read(parser, ret_value);
	const struct operator_row *power = status == 0 ? operator_at(parser, POWER, POWER) : NULL;
	return power ? operation_read(parser, power, ret_value) : status;
}

static int factor_read(struct parser *parser, struct value *ret_value)
{
	if (parser->depth > MAX_FORMULA_DEPTH) {
		error_set(parser->err, ERROR_TOO_LARGE, "this is nested over the limit of %d deep",
			  MAX_FORMULA_DEPTH);
		return fail_at(parser, parser->token);
	}
	parser->depth++;
	*ret_value = (struct value){0};
	const struct operator_row *prefix = operator_at(parser, PREFIX, PREFIX);
	int status =
		prefix ? operation_read(parser, prefix, ret_value) : power_read(parser, ret_value);
	parser->depth--;
	return status;
}

static int operations_read(struct parser *parser, enum precedence least, struct value *ret_value)
{
	int status = factor_read(parser, ret_value);
	const struct operator_row *row;
	while (status == 0 && (row = operator_at(parser, least, PRODUCT)))
		status = operation_read(parser, row, ret_value);
	return status;
}

static int value_read(struct parser *parser, struct value *ret_value)
{
	return operations_read(parser, COMPARISON, ret_value);
}
// NOLINTEND(misc-no-recursion)

/* ---- Results ---- */

static int result_add(struct parser *parser, struct token first, const struct value *value,
		      struct formula *formula)
{
	unsigned number = formula->result_count++;
	if (!parser->graph)
		return 0;
	enum dtype dtype = parser->source->selects && number == 0
				   ? DTYPE_BOOL
				   : parser->source->result_dtypes[number];
	formula->results[number] = value_convert(parser->graph, value,
						 dtype ? dtype : value_dtype(parser->graph, value));
	return terms_check(parser, first);
}

static int results_read(struct parser *parser, struct formula *formula)
{
	const struct formula_source *source = parser->source;
	struct value value;
	do {
		struct token first = parser->token;
		if (formula->result_count == MAX_RESULTS)
			return REFUSE(first, "there are more results than the limit of %d outputs",
				      MAX_OUTPUTS);
		if (value_read(parser, &value) < 0 ||
		    (parser->token.kind != TOKEN_END && expect(parser, ",", "an operator") < 0) ||
		    result_add(parser, first, &value, formula) < 0)
			return -EINVAL;
	} while (parser->token.kind != TOKEN_END);
	if (!source->selects || formula->result_count > 1 || !source->input_count)
		return 0;
	value = value_of_term(graph_input(parser->graph, 0, source->dtypes[0]));
	return result_add(parser, parser->token, &value, formula);
}

static int text_read(struct parser *parser, struct formula *formula)
{
	const struct formula_source *source = parser->source;
	size_t bytes = strnlen(source->text, MAX_FORMULA_BYTES + 1);
	if (bytes > MAX_FORMULA_BYTES)
		return error_set(parser->err, ERROR_TOO_LARGE,
				 "the expression is longer than the limit of %d bytes",
				 MAX_FORMULA_BYTES);
	AUTO_FREE struct input_name *sorted = calloc(source->input_count + 1, sizeof *sorted);
	if (!sorted)
		return error_set(parser->err, ERROR_OUT_OF_MEMORY, "no memory for an expression");
	for (size_t i = 0; i < source->input_count; i++)
		if (source->names[i])
			sorted[parser->name_count++] = (struct input_name){source->names[i], i};
	qsort(sorted, parser->name_count, sizeof *sorted, names_order);
	parser->sorted_names = sorted;
	parser->text_end = source->text + bytes;
	parser->token.end = source->text;
	return advance(parser) < 0 || results_read(parser, formula) < 0
		       ? error_code_status(parser->err->code)
		       : 0;
}

int formula_parse(const struct formula_source *source, struct formula *ret_formula,
		  struct error *err)
{
	struct graph graph;
	struct formula formula = {0};
	graph_init(&graph, err);
	int status = text_read(&(struct parser){.source = source, .graph = &graph, .err = err},
			       &formula);
	if (status == 0) {
		graph_finish(&graph, &formula);
		*ret_formula = formula;
	}
	graph_done(&graph);
	return status;
}

void formula_done(struct formula *formula)
{
	free(formula->terms);
	formula->terms = NULL;
}

int formula_survey(const char *text, const char *const *names, size_t name_count, bool *ret_used,
		   unsigned *ret_result_count, struct error *err)
{
	const struct formula_source source = {text, names, .input_count = name_count};
	struct formula formula = {0};
	for (size_t i = 0; i < name_count; i++)
		ret_used[i] = false;
	int status = text_read(&(struct parser){.source = &source, .used = ret_used, .err = err},
			       &formula);
	if (status == 0)
		*ret_result_count = formula.result_count;
	return status;
}
