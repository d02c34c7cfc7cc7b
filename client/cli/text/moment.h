/* Dates and times as people write them: 2023-9-15, 5-Mar-24, April 2, 2024, 12/25/2023 9:05 PM. */
#pragma once

#include "characters.h"
#include "format/input_options.h"

/* What one cell cannot tell, and its column must. */
struct moment_style {
	enum date_order order;
	bool minutes_first; /* 12:30 is minutes and seconds */
};

enum moment_kind {
	MOMENT_NONE,
	MOMENT_STAMPED,    /* other text after a date or time that is in order as text too */
	MOMENT_UNREADABLE, /* it has the look of a date, but a word that is not known */
	MOMENT_MONTH,      /* a month's name alone, which may as well be a person's */
	MOMENT_CLOCK,      /* a time of day or a duration */
	MOMENT_DATE
};

struct moment {
	enum moment_kind kind;
	int64_t seconds; /* in UTC, if it has an offset */
	uint32_t nanoseconds;
	bool has_clock, has_offset;
	bool needs_order;   /* as 01/02/03 does; it may be valid in another order, if not in this */
	bool year_may_lead; /* in that case */
	bool shows_minutes_first; /* as 59:30 and 1:02.5 do */
};

struct moment moment_scan(struct span text, struct moment_style style);

/* Whether it is a date or a time in any style. */
bool moment_is_possible(struct span text);
