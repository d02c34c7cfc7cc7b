/* Finds the family of each operation. A row whose family has no file fails to link. */
#include "daemon/lower/family.h"

#define DECLARE_FAMILY(id, name, family_name, ...) extern const struct family family_name##_family;
OPERATIONS(DECLARE_FAMILY)

const struct family *family_of(enum op op)
{
#define FAMILY(id, name, family_name, ...) &family_name##_family,
	static const struct family *const families[OP_COUNT] = {OPERATIONS(FAMILY)};
	return families[op];
}

uint64_t stream_bytes(const struct job_spec *spec)
{
	struct roomy_job room;
	return family_of(spec->op)->stream_bytes(job_widen(&room, spec));
}

void families_warm(struct warmer *warmer)
{
	for (enum op op = 0; op < OP_COUNT; op++) {
		enum op first = 0;
		while (family_of(first) != family_of(op))
			first++;
		warmer->hints = (struct work_hints){.runs_whole = true};
		if (first == op)
			family_of(op)->warm(warmer);
	}
}
