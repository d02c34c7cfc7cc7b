/* Converting, cropping, padding and scaling rows. */
#include "daemon/cpu/cpu.h"

void cpu_convert(const struct step *step)
{
	for (uint64_t row = 0; row < step->convert.rows; row++)
		for (uint64_t column = 0; column < step->convert.out_columns; column++)
			convert_item(&step->convert, step->in, step->out, row, column);
}
