/* An axis of a picture: its range, its label, and round numbers to mark along it. */
#pragma once

#include "plot_grid.h"

#define AXIS_MAX_TICKS 16
#define AXIS_LABEL_BYTES 80

/* What the positions along one side of a grid stand for. */
struct quantity {
	char name[48];
	const char *unit; /* or NULL */
	bool metric;      /* the unit takes prefixes, as in kHz */
	bool whole;       /* there is nothing between two integers */
	double first;     /* at position 0 */
	double step;
};

struct tick {
	double value;
	char text[32];
};

struct axis {
	struct extent range; /* finite, and wider than a point */
	char label[AXIS_LABEL_BYTES];
	size_t tick_count;
	struct tick ticks[AXIS_MAX_TICKS];
};

/* Takes any range, even an empty one, and makes about `tick_goal` ticks or fewer. */
void axis_init(struct axis *axis, const struct quantity *quantity, struct extent range,
	       unsigned tick_goal);

/* How far along the axis a value lies: from 0 to 1, where those beyond it stop. */
double axis_fraction(const struct axis *axis, double value);

/* In characters. */
size_t axis_widest_tick(const struct axis *axis);
