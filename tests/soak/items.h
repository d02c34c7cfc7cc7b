/* The items of problems with one right answer. They are modelled as int64, and floats are whole
 * numbers so small that their sums are exact in any order. */
#pragma once

#include "tests/soak/problem.h"

/* Of the problems that can be spoilt by one bad index or offset, one in this many is. */
#define SPOILT_ONE_IN 25

bool is_float(uint32_t dtype);
uint32_t any_dtype(const struct problem *problem);
uint32_t index_dtype(void);

int64_t *new_items(struct problem *problem, uint64_t count);

/* They fit the dtype, and have at most `most_bits`. */
int64_t *random_items(struct problem *problem, uint64_t count, uint32_t dtype, uint64_t most_bits);

struct griddle_operand operand_of(struct problem *problem, const int64_t *items, uint64_t count,
				  uint32_t dtype);

/* Output 0 is out, and 1 is values_out. */
void expect(struct problem *problem, unsigned output, const int64_t *items, uint64_t count,
	    uint32_t dtype);
