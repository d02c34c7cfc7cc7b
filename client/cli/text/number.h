/* A number as people write it: -1.5e3, 1,200.50, ($35.50), 9.5%, 10 kg, 1.0D+00 or 1-2.5j. */
#pragma once

#include "characters.h"

/* Each form can hold the values of those before it. */
enum number_form {
	FORM_WHOLE,
	FORM_DECIMAL,
	FORM_COMPLEX
};

/* Its spans point into the text that it was read from, or into `plain`. */
struct number {
	enum number_form form;
	struct span real, imaginary; /* as from_chars reads them */
	double value;                /* the nearest to the real part */
	struct span currency, unit;
	bool has_mark;   /* the decimal one */
	bool is_grouped; /* in thousands */
	char plain[256];
};

/* Whether the whole text is a number with this decimal mark. A NUL must come somewhere after it. */
bool number_scan(struct span text, char decimal, struct number *ret_number);

enum number_fit {
	NUMBER_FITS,
	NUMBER_OUT_OF_RANGE,
	NUMBER_NOT_INTEGER,
	NUMBER_NOT_REAL
};

/* Floats are rounded correctly; integers are exact or refused. */
enum number_fit number_store(const struct number *number, uint32_t dtype, void *ret_item);

bool number_has_fraction(const struct number *number);

/* Compares the real parts exactly, however many digits they have. Neither may be NaN. */
int number_compare(const struct number *a, const struct number *b);

/* A double tells apart all whole numbers below this, and all decimals of so many digits. */
#define DOUBLE_EXACT_BELOW 0x1p53
#define DOUBLE_EXACT_DIGITS 15
