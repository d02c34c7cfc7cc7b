/* One cell of text as a number: first its spelling, then its value in some dtype. */
#pragma once

#include "format/source.h"

/* Each form can hold the values of those before it. */
enum number_form {
	FORM_INTEGER,
	FORM_REAL,
	FORM_COMPLEX
};

struct real_number {
	const char *text; /* from its sign on */
	uint64_t digits;  /* the value is digits * 10^exponent, and digits does not end in 0 */
	int64_t exponent;
	bool negative;
	bool too_precise; /* its digits do not fit in `digits` */
	bool named;       /* nan or inf */
};

struct number {
	enum number_form form;
	struct real_number real, imaginary;
};

enum number_fit {
	NUMBER_FITS,
	NUMBER_OUT_OF_RANGE,
	NUMBER_NOT_INTEGER,
	NUMBER_NOT_REAL
};

/* Whether the whole cell is a number: 12, -1.5e3, nan, inf, 2j, 1-2.5j or (1-2.5j). A NUL must
 * come somewhere after the cell, whose text the number goes on using. */
bool number_scan(struct span cell, struct number *ret_number);

/* Floats are rounded correctly; integers are exact or refused. */
enum number_fit number_store(const struct number *number, uint32_t dtype, void *ret_item);
