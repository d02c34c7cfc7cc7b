/* Formats the values in timings, lists and status. */
#include "display.h"

#include <inttypes.h>
#include <string.h>

#include "proto/base/base.h"
#include "proto/base/printable.h"

struct unit {
	uint64_t size;
	const char *suffix;
};

/* `units` ascend from a size of 1. */
static struct quantity quantity_in(const struct unit *units, size_t count, uint64_t value)
{
	size_t chosen = 0;
	while (chosen + 1 < count && value >= units[chosen + 1].size)
		chosen++;

	struct quantity quantity;
	if (chosen == 0)
		snprintf(quantity.text, sizeof quantity.text, "%" PRIu64 "%s", value,
			 units[0].suffix);
	else
		snprintf(quantity.text, sizeof quantity.text, "%.1f%s",
			 (double)value / (double)units[chosen].size, units[chosen].suffix);
	return quantity;
}

struct quantity quantity_of_ns(uint64_t ns)
{
	static const struct unit units[] = {
		{1, "ns"},       {NS_PER_US, "us"},      {NS_PER_MS, "ms"},
		{NS_PER_S, "s"}, {60 * NS_PER_S, "min"}, {3600 * NS_PER_S, "h"},
	};
	return quantity_in(units, COUNT_OF(units), ns);
}

struct quantity quantity_of_bytes(uint64_t bytes)
{
	static const struct unit units[] = {
		{1, " B"}, {KIB, " KiB"}, {MIB, " MiB"}, {GIB, " GiB"}, {KIB * GIB, " TiB"},
	};
	return quantity_in(units, COUNT_OF(units), bytes);
}

struct shape_text shape_text_of(const struct griddle_layout *layout)
{
	struct shape_text shape = {"()"};
	size_t used = 0;
	for (uint32_t axis = 0; axis < layout->ndim; axis++)
		used += (size_t)snprintf(shape.text + used, sizeof shape.text - used, "%s%" PRIu64,
					 axis ? "," : "", layout->shape[axis]);
	return shape;
}

void print_json_string(FILE *file, const char *text)
{
	fputc('"', file);
	for (const char *end = text + strlen(text); text < end;) {
		struct character character = character_at(text, end);
		if (*text == '"' || *text == '\\')
			fputc('\\', file);
		if (character.is_printable || character.code > UINT16_MAX)
			fwrite(text, 1, character.bytes, file);
		else
			fprintf(file, "\\u%04" PRIx32, character.code);
		text += character.bytes;
	}
	fputc('"', file);
}
