/* The step of a map. */
#include "daemon/cpu/cpu.h"

void cpu_map(const struct step *step, const atomic_bool *is_dropped)
{
	(void)step;
	(void)is_dropped;
}
