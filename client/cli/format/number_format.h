/* One item as text that reads back as the same value. */
#pragma once

#include <stdint.h>

/* Two parts like -1.2345678901234567e-308, a j, and some to spare. */
#define NUMBER_TEXT_BYTES 64

/* Writes no NUL, and returns the end of the text. */
char *number_format(char *text, uint32_t dtype, const void *item);
