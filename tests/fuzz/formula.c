/* Fuzzes the parser of expression text. The first bytes choose the dtypes, and the rest is the
 * text. What is accepted must be valid for the daemon, whole and cut into portions. */
#include "proto/base/printable.h"
#include "proto/text/portions.h"
#include "tests/fuzz/fuzz.h"

static const char *const names[] = {"x", "y", "z", "a b", "\xc3\xa9", "a", "b", "c", "d", "f",
				    "g", "h", "i", "j",   "k",        "l", "m", "n", "o", "p"};

static void check_message(const struct error *err)
{
	const char *end = err->message + strlen(err->message);
	CHECK(strncmp(err->message, "expression, ", strlen("expression, ")) == 0);
	for (const char *at = err->message; at < end; at += character_at(at, end).bytes)
		CHECK(character_at(at, end).is_printable);
}

static void check_expression(const struct expression *expression)
{
	struct error err;
	CHECK(expression && expression->instruction_count <= MAX_INSTRUCTIONS);
	CHECK(expression->result_count > 0 && expression_check(expression, &err) == 0);
}

static void check_inputs(const struct portions *portions, const struct portion *portion,
			 const enum dtype *dtypes, const bool *written)
{
	for (unsigned i = 0; i < portion->expression->instruction_count; i++) {
		const struct node *node = &portion->expression->nodes[i];
		if (node->function != FUNCTION_INPUT)
			continue;
		CHECK((unsigned)node->source < portion->input_count);
		struct portion_input input = portion->inputs[node->source];
		CHECK(!input.is_temporary || written[input.number]);
		CHECK_EQUAL(node->dtype, (input.is_temporary ? portions->temporary_dtypes
							     : dtypes)[input.number]);
	}
}

static void check_portions(const struct formula *formula, const enum dtype *dtypes)
{
	struct error err;
	struct portions portions = {0};
	bool written[MAX_FORMULA_TERMS] = {0};
	CHECK(formula_cut(formula, &portions, &err) == 0 && portions.count > 1);
	for (size_t i = 0; i < portions.count; i++) {
		const struct portion *portion = &portions.items[i];
		const struct expression *expression = portion->expression;
		check_expression(expression);
		check_inputs(&portions, portion, dtypes, written);
		for (unsigned j = 0; i + 1 < portions.count && j < expression->result_count; j++) {
			CHECK(j < MAX_OUTPUTS);
			written[portion->temporaries[j]] = true;
			CHECK_EQUAL(expression->nodes[expression->results[j]].dtype,
				    portions.temporary_dtypes[portion->temporaries[j]]);
		}
	}
	portions_done(&portions);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fuzz_bytes bytes = {data, size};
	enum dtype dtypes[COUNT_OF(names)];
	for (size_t i = 0; i < COUNT_OF(dtypes); i++)
		dtypes[i] =
			i < 3 ? DTYPE_BOOL + fuzz_choose(&bytes, DTYPE_COUNT - 1) : dtypes[i % 3];
	unsigned choice = fuzz_choose(&bytes, 2 * DTYPE_COUNT);
	AUTO_FREE char *text = strndup(bytes.size ? (const char *)bytes.data : "", bytes.size);
	const struct formula_source source = {text,       names,       dtypes, COUNT_OF(names),
					      choice % 2, {choice / 2}};

	struct error err;
	bool used[COUNT_OF(names)];
	unsigned result_count;
	int surveyed = formula_survey(text, names, COUNT_OF(names), used, &result_count, &err);
	struct formula formula;
	if (formula_parse(&source, &formula, &err) < 0) {
		check_message(&err);
		return 0;
	}
	CHECK_EQUAL(surveyed, 0);
	bool fits = formula.term_count <= MAX_INSTRUCTIONS;
	for (const struct term *term = formula.terms; term < formula.terms + formula.term_count;
	     term++)
		if (term->node.function == FUNCTION_INPUT)
			CHECK(used[term->input] || (source.selects && result_count == 1));
	AUTO_FREE struct expression *whole = fits ? formula_expression(&formula) : NULL;
	if (fits)
		check_expression(whole);
	check_portions(&formula, dtypes);
	formula_done(&formula);
	return 0;
}
