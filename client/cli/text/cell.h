/* What the text of one cell looks like: a number, a name, or something in between. */
#pragma once

#include "number_parse.h"

struct cell_number {
	struct number number; /* may point into `copy` */
	char mark;            /* the decimal mark that it has, or 0 */
	char copy[128];
};

/* Whether it is a number, with either decimal mark and perhaps a comment after it. */
bool cell_scan(struct span text, struct cell_number *ret_found);

/* Whether a number's mark could be a thousands separator, as in 1,234 or 12.500. */
bool cell_may_be_grouped(struct span text);

/* What programs and spreadsheets write in place of a number, such as NA or #DIV/0!. */
bool cell_is_placeholder(struct span text);

/* Whether no one would have meant it as a number, so that it may be skipped as a header. */
bool cell_is_word(struct span text);

/* Digits among signs, without letters: $5, 1,234.50, 12% or 3/4/2024. */
bool cell_is_amount(struct span text);

bool cell_is_binary(struct span text);
