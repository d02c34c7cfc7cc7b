/* Formulas: text in NumPy's spelling, such as "where(x > 0, sqrt(x * y), 0)", turned into typed
 * instructions. docs/expressions.md gives the syntax.
 *
 * A formula may have more instructions and inputs than a job can. libgriddle parses the text of a
 * struct griddle_job, and cuts a long formula into a chain; see portions.h. */
#pragma once

#include "proto/job/expression.h"

#define MAX_FORMULA_BYTES 65536
#define MAX_FORMULA_DEPTH 200 /* of brackets, signs and powers within each other */
#define MAX_FORMULA_TERMS 4096
#define MAX_FORMULA_INPUTS 256

/* An instruction, with numbers that are wide enough for a formula. */
struct term {
	struct node node; /* without its arguments, and without the number of an input */
	uint16_t arguments[MAX_ARGUMENTS];
	uint16_t input;
};

static inline unsigned term_argument_count(const struct term *term)
{
	return signatures[term->node.function].argument_count;
}

/* No two terms are the same, and each is needed for a result. */
struct formula {
	struct term *terms;
	unsigned term_count, result_count;
	uint16_t results[MAX_RESULTS];
};

struct formula_source {
	const char *text;
	const char *const *names; /* of the inputs; one that is NULL cannot be used */
	const enum dtype *dtypes; /* likewise */
	size_t input_count;
	/* The first result is a condition, which is made a bool. If it is the only one, the first
	 * input follows it. */
	bool selects;
	enum dtype result_dtypes[MAX_RESULTS]; /* what each is cast to, or DTYPE_NONE */
};

/* An error names the place in the text. On success, end the formula with formula_done. */
int formula_parse(const struct formula_source *source, struct formula *ret_formula,
		  struct error *err);
void formula_done(struct formula *formula);

/* Checks all that does not depend on dtypes, tells for each name whether the text uses it, and
 * counts the results that the text lists. There may be any number of names. */
int formula_survey(const char *text, const char *const *names, size_t name_count, bool *ret_used,
		   unsigned *ret_result_count, struct error *err);
