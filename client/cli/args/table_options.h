/* The parsers of the options that say how a text table is written and which columns are keys. */
#pragma once

#include "command.h"

/* These lists follow the order of their enums. */
#define COMMENT_CHOICES "all|none"
#define QUOTE_CHOICES "double|none"
#define DATE_ORDERS "dmy|mdy|ymd"

bool parse_by(const char *value, struct arguments *arguments);
bool parse_delimiter(const char *value, struct arguments *arguments);
bool parse_decimal(const char *value, struct arguments *arguments);
bool parse_header_rows(const char *value, struct arguments *arguments);
bool parse_footer(const char *value, struct arguments *arguments);
bool parse_comments(const char *value, struct arguments *arguments);
bool parse_quotes(const char *value, struct arguments *arguments);
bool parse_date_order(const char *value, struct arguments *arguments);
