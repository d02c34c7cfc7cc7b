/* What the values of the options about tables mean. */
#include "table_options.h"

#include "option_values.h"

bool parse_by(const char *value, struct arguments *arguments)
{
	if (!*value || arguments->by_count == MAX_KEYS)
		return false;
	arguments->by[arguments->by_count++] = value;
	return true;
}

bool parse_delimiter(const char *value, struct arguments *arguments)
{
	if (strcmp(value, "tab") == 0 || strcmp(value, "\\t") == 0)
		value = "\t";
	else if (strcmp(value, "space") == 0)
		value = " ";
	arguments->input.delimiter = *value;
	return strlen(value) == 1 && strchr(",;|:\t ", *value);
}

bool parse_decimal(const char *value, struct arguments *arguments)
{
	if (strcmp(value, "point") == 0)
		value = ".";
	else if (strcmp(value, "comma") == 0)
		value = ",";
	arguments->input.decimal = *value;
	return strcmp(value, ".") == 0 || strcmp(value, ",") == 0;
}

bool parse_header_rows(const char *value, struct arguments *arguments)
{
	arguments->input.header = HEADER_PRESENT;
	return parse_count(value, 1, INT64_MAX, &arguments->input.header_rows);
}

bool parse_footer(const char *value, struct arguments *arguments)
{
	arguments->input.footer_is_given = true;
	return parse_count(value, 0, INT64_MAX, &arguments->input.footer_lines);
}

bool parse_comments(const char *value, struct arguments *arguments)
{
	uint32_t position;
	if (!parse_choice(COMMENT_CHOICES, strcmp(value, "#") == 0 ? "all" : value, &position))
		return false;
	arguments->input.comments = CHOICE_ALWAYS + position;
	return true;
}

bool parse_quotes(const char *value, struct arguments *arguments)
{
	uint32_t position;
	if (!parse_choice(QUOTE_CHOICES, value, &position))
		return false;
	arguments->input.quotes = CHOICE_ALWAYS + position;
	return true;
}

bool parse_date_order(const char *value, struct arguments *arguments)
{
	uint32_t position;
	if (!parse_choice(DATE_ORDERS, value, &position))
		return false;
	arguments->input.date_order = DATES_DMY + position;
	return true;
}
