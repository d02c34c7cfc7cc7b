/* Prints the daemon's operations, so that a test can require a row of cases for each. */
#include <stdio.h>

#include "proto/job/job.h"

int main(void)
{
	for (enum op op = 0; op < OP_COUNT; op++)
		puts(op_name(op));
	return 0;
}
