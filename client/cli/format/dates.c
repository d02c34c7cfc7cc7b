/* Parses the types of dates and durations, and writes their items as text. */
#include "dates.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define NOT_A_TIME INT64_MIN
#define S_PER_DAY 86400
#define MONTHS_PER_YEAR 12

/* The calendar repeats after this many years and days. */
#define CYCLE_YEARS 400
#define CYCLE_DAYS 146097

enum {
	UNIT_GENERIC,
	UNIT_YEARS,
	UNIT_MONTHS
};

static const struct {
	const char *code, *plural;
	int64_t seconds;   /* in one of them, or 1 for the fractions of a second */
	int decimals;      /* of a second */
	size_t text_bytes; /* of "-01-01T00:00:00" that a date shows after its year */
} units[] = {
	[UNIT_GENERIC] = {"", "generic time units", 1, 0, 15},
	[UNIT_YEARS] = {"Y", "years", 0, 0, 0},
	[UNIT_MONTHS] = {"M", "months", 0, 0, 3},
	{"W", "weeks", INT64_C(7) * S_PER_DAY, 0, 6},
	{"D", "days", S_PER_DAY, 0, 6},
	{"h", "hours", 3600, 0, 9},
	{"m", "minutes", 60, 0, 12},
	{"s", "seconds", 1, 0, 15},
	{"ms", "milliseconds", 1, 3, 15},
	{"us", "microseconds", 1, 6, 15},
	{"ns", "nanoseconds", 1, 9, 15},
	{"ps", "picoseconds", 1, 12, 15},
	{"fs", "femtoseconds", 1, 15, 15},
	{"as", "attoseconds", 1, 18, 15},
};

bool date_type_parse(struct span code, struct date_type *ret_type)
{
	struct date_type type = {.multiple = 1};
	if (span_bytes(code) >= sizeof type.code)
		return false;
	memcpy(type.code, code.start, span_bytes(code));
	if (toupper((unsigned char)*type.code) != 'M' || type.code[1] != '8')
		return false;

	char *unit = type.code + 2;
	if (*unit && *unit != '[')
		return false;
	unit += *unit == '[';
	if (isdigit((unsigned char)*unit)) {
		long multiple = strtol(unit, &unit, 10);
		type.multiple = multiple <= INT32_MAX ? (int32_t)multiple : 0;
	}
	for (uint32_t i = UNIT_YEARS; i < COUNT_OF(units); i++) {
		size_t bytes = strlen(units[i].code);
		if (strncmp(unit, units[i].code, bytes) == 0 && strcmp(unit + bytes, "]") == 0)
			type.unit = i;
	}
	if (!type.multiple || (!type.unit && type.code[2]))
		return false;
	*ret_type = type;
	return true;
}

const char *date_type_name(const struct date_type *type)
{
	return *type->code == 'M' ? "datetime64" : "timedelta64";
}

void dates_add(int64_t *counts, size_t count, int64_t term)
{
	for (size_t i = 0; i < count; i++)
		counts[i] = (int64_t)((uint64_t)counts[i] + (uint64_t)term);
}

/* Divides towards minus infinity, and returns the remainder. */
static int64_t divide(__int128 *value, int64_t divisor)
{
	int64_t remainder = (int64_t)((*value % divisor + divisor) % divisor);
	*value = (*value - remainder) / divisor;
	return remainder;
}

/* gmtime_r gets only the time within a cycle, since its years are too few for NumPy's. */
static char *put_date(char *text, uint32_t unit, __int128 count)
{
	struct tm parts = {.tm_year = 70};
	int64_t per_second = 1, fraction = 0;
	if (unit == UNIT_MONTHS) {
		parts.tm_mon = (int)divide(&count, MONTHS_PER_YEAR);
	} else if (unit != UNIT_YEARS) {
		for (int i = 0; i < units[unit].decimals; i++)
			per_second *= 10;
		fraction = divide(&count, per_second);
		count *= units[unit].seconds;
		gmtime_r(&(time_t){divide(&count, (int64_t)CYCLE_DAYS * S_PER_DAY)}, &parts);
		count *= CYCLE_YEARS;
	}
	text += sprintf(text, "%04" PRId64, (int64_t)(count + parts.tm_year + 1900));
	strftime(text, sizeof "-01-01T00:00:00", "-%m-%dT%H:%M:%S", &parts);
	text += units[unit].text_bytes;
	return text + (units[unit].decimals
			       ? sprintf(text, ".%0*" PRId64, units[unit].decimals, fraction)
			       : 0);
}

char *date_format(char *text, const struct date_type *type, int64_t count)
{
	if (count == NOT_A_TIME)
		return stpcpy(text, "NaT");
	__int128 unit_count = (__int128)count * type->multiple;
	if (*type->code == 'M')
		return put_date(text, type->unit, unit_count);
	return text +
	       sprintf(text, "%" PRId64 " %s", (int64_t)unit_count, units[type->unit].plural);
}
