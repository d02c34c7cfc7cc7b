/* What all the cells of a column hold, from which its type follows. */
#pragma once

#include "column.h"

enum cell_kind {
	CELL_NUMBER,
	CELL_MOMENT,
	CELL_BOOLEAN,
	CELL_MONTH,
	CELL_STAMPED,
	CELL_UNREADABLE_DATE,
	CELL_TEXT,
	CELL_KINDS
};

/* Each cell here is the first of its kind, or NULL. */
struct census {
	size_t counts[CELL_KINDS], present;
	const struct cell *firsts[CELL_KINDS];
	size_t placeholders, near_numbers; /* among the text */

	/* Of the numbers: */
	enum number_form form;
	bool has_fraction;
	bool has_quantity;       /* with a sign, a point or separators, which no code has */
	const struct cell *code; /* a whole number with a leading zero */
	const struct cell *needs_point, *needs_comma; /* as its decimal mark */
	const struct cell *either_mark;               /* as 1,200 and 1.200 */
	const struct cell *other_unit;                /* than the notation has */
	bool units_are_letters,
		has_plain_letter; /* as in 12A; one that is not K for a thousand or the like */

	/* Of the dates and times: */
	const struct cell *needs_order;
	const struct cell *rules_out[DATES_YMD + 1];
	bool year_may_lead, shows_minutes_first;
	const struct cell *clock, *date, *with_offset, *without_offset;
};

/* Also marks the missing cells, as a column of values has them, and sets all that the column knows
 * of them and of its notation. It may stop early once the column can only be text or refused. */
void census_take(struct census *census, struct column *column, enum column_use use);
