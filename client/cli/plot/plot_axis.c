/* Chooses an axis's unit and ticks. */
#include "plot_axis.h"

#include <stdio.h>
#include <string.h>

#include "plot_libs.h"

/* Within these, no difference, step or tick overflows or loses its precision. */
#define MAX_MAGNITUDE 1e307
#define MIN_SPAN 1e-300
#define MIN_RELATIVE_SPAN 1e-11

static double clamp(double value, double low, double high)
{
	return value > high ? high : value > low ? value : low;
}

static double magnitude_of(struct extent range)
{
	return range.high > -range.low ? range.high : -range.low;
}

static struct extent drawable(struct extent range)
{
	if (!(range.low <= range.high))
		return (struct extent){0, 1};
	range.low = clamp(range.low, -MAX_MAGNITUDE, MAX_MAGNITUDE);
	range.high = clamp(range.high, -MAX_MAGNITUDE, MAX_MAGNITUDE);

	double span = range.high - range.low, magnitude = magnitude_of(range);
	if (span > MIN_SPAN && span > magnitude * MIN_RELATIVE_SPAN)
		return range;
	double margin = magnitude > MIN_SPAN ? magnitude / 10 : 1;
	return (struct extent){range.low - margin, range.high + margin};
}

struct prefix {
	const char *text;
	double factor;
};

static struct prefix prefix_for(double magnitude)
{
	static const struct prefix prefixes[] = {{"G", 1e9},  {"M", 1e6},  {"k", 1e3}, {"", 1},
						 {"m", 1e-3}, {"µ", 1e-6}, {"n", 1e-9}};
	size_t i = 0;
	while (i + 1 < COUNT_OF(prefixes) && magnitude < prefixes[i].factor)
		i++;
	return prefixes[i];
}

/* Writes the label, and returns the size of its unit. */
static double choose_unit(struct axis *axis, const struct quantity *quantity)
{
	if (!quantity->unit) {
		snprintf(axis->label, sizeof axis->label, "%s", quantity->name);
		return 1;
	}
	/* People say 4000 Hz and 0.5 s, and nobody says kiloseconds. */
	double magnitude = magnitude_of(axis->range);
	bool seconds = strcmp(quantity->unit, "s") == 0;
	bool plain = !quantity->metric || (magnitude >= 0.1 && (magnitude < 1e4 || seconds));
	struct prefix prefix = prefix_for(plain ? 1 : magnitude);
	snprintf(axis->label, sizeof axis->label, "%s (%s%s)", quantity->name, prefix.text,
		 quantity->unit);
	return prefix.factor;
}

static int exponent_of(double value)
{
	/* The nudge keeps a power of ten that was rounded down from losing a digit. */
	return (int)libs.floor(libs.log10(value) + 1e-9);
}

/* The least of 1, 2 or 5 times a power of ten that is at least `least`. */
static double round_step(double least)
{
	double power = libs.pow(10, exponent_of(least));
	double digit = least / power * (1 - 1e-9);
	return power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
}

static void write_tick(struct tick *tick, double value, double step, double magnitude)
{
	int first = exponent_of(magnitude), last = exponent_of(step);
	if (first < 7 && first > -5)
		snprintf(tick->text, sizeof tick->text, "%.*f", last < 0 ? -last : 0, value);
	else if (value == 0)
		snprintf(tick->text, sizeof tick->text, "0");
	else
		snprintf(tick->text, sizeof tick->text, "%.*e", first > last ? first - last : 0,
			 value);
}

void axis_init(struct axis *axis, const struct quantity *quantity, struct extent range,
	       unsigned tick_goal)
{
	*axis = (struct axis){.range = drawable(range)};
	double unit = choose_unit(axis, quantity);
	struct extent shown = {axis->range.low / unit, axis->range.high / unit};
	double step = round_step((shown.high - shown.low) / tick_goal);
	if (quantity->whole && step < 1)
		step = 1;

	int64_t first = (int64_t)libs.ceil(shown.low / step - 1e-9);
	int64_t last = (int64_t)libs.floor(shown.high / step + 1e-9);
	for (int64_t i = first; i <= last && axis->tick_count < AXIS_MAX_TICKS; i++) {
		struct tick *tick = &axis->ticks[axis->tick_count++];
		tick->value = (double)i * step * unit;
		write_tick(tick, (double)i * step, step, magnitude_of(shown));
	}
}

double axis_fraction(const struct axis *axis, double value)
{
	struct extent range = axis->range;
	return (clamp(value, range.low, range.high) - range.low) / (range.high - range.low);
}

size_t axis_widest_tick(const struct axis *axis)
{
	size_t widest = 0;
	for (size_t i = 0; i < axis->tick_count; i++)
		widest = max_u64(widest, strlen(axis->ticks[i].text));
	return widest;
}
