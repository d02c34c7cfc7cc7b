/* NumPy's datetime64 and timedelta64, which jobs take as the int64 counts that they are. */
#pragma once

#include "source.h"

/* Room for the longest text of one item. */
#define DATE_TEXT_BYTES 64

struct date_type {
	char code[24]; /* such as "M8[ns]" or "m8[15m]"; empty for plain numbers */
	uint32_t unit; /* a row in the table of units */
	int32_t multiple;
};

/* `code` is a .npy type string without its byte order. Returns false if it is not of this kind. */
bool date_type_parse(struct span code, struct date_type *ret_type);

/* "datetime64" or "timedelta64". */
const char *date_type_name(const struct date_type *type);

/* NaT is the least int64, and NumPy sorts it last. Adding -1 to every count, with wrapping, makes
 * it the greatest and keeps the order of the others. Adding 1 undoes that. */
void dates_add(int64_t *counts, size_t count, int64_t term);

/* As NumPy's str. Returns the end of the text. */
char *date_format(char *text, const struct date_type *type, int64_t count);
