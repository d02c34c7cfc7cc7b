/* Works out the formulas of the map cases, from inputs that it draws again. */
#include "tests/bench/kernel/formula_check.h"

#include <math.h>

#include "tests/bench/kernel/formulas.h"
#include "tests/bench/kernel/random_items.h"
#include "tests/bench/parallel.h"

/* These are absolute, since no term is greater than 11. A compiled kernel fuses its products with
 * its sums, and Griddle does not, so their last bits differ. */
#define FLOAT_TOLERANCE 1e-5
#define DOUBLE_TOLERANCE 2e-14

struct mapped {
	const struct kernel_work *work;
	const void *result;
};

/* Taylor's series, which is within 1e-8 for angles up to 1.3. libm would take seconds. */
static double sine(double angle)
{
	double square = angle * angle;
	double tail = 1.0 / 5040 - square * (1.0 / 362880 - square * (1.0 / 39916800));
	return angle * (1 - square * (1.0 / 6 - square * (1.0 / 120 - square * tail)));
}

/* Compares the sines of half the angle, which needs no arcsine. */
static double haversine_error(double latitude, double longitude, double found_km)
{
	double north = sine((latitude - PLACE_LATITUDE) / 2);
	double east = sine((longitude - PLACE_LONGITUDE) / 2);
	double half = sine(latitude / 2), cosine = 1 - 2 * half * half;
	return sine(found_km * (1.0 / EARTH_DIAMETER_KM)) -
	       sqrt(north * north + PLACE_LATITUDE_COSINE * cosine * east * east);
}

static double polynomial(double x)
{
	double value = POLYNOMIAL_COEFFICIENT(0);
#pragma GCC unroll 32
	for (int term = 1; term <= POLYNOMIAL_DEGREE; term++)
		value = value * x + POLYNOMIAL_COEFFICIENT(term);
	return value;
}

static double error_at(enum kernel_op op, uint64_t seed, const void *result, uint64_t i)
{
	const float *floats = result;
	const double *doubles = result;

	switch (op) {
	case KERNEL_AXPY_F32:
		return AXPY_FACTOR * normal_float_at(seed, i) + normal_float_at(~seed, i) -
		       floats[i];
	case KERNEL_AXPY_F64:
		return AXPY_FACTOR * normal_double_at(seed, i) + normal_double_at(~seed, i) -
		       doubles[i];
	case KERNEL_HAVERSINE:
		return haversine_error(uniform_float_at(seed, i), uniform_float_at(~seed, i),
				       floats[i]);
	default:
		return polynomial(uniform_float_at(seed, i)) - floats[i];
	}
}

static uint64_t formula_faults(const void *context, uint64_t first, uint64_t end)
{
	const struct mapped *mapped = context;
	const enum kernel_op op = mapped->work->spec.op;
	const double tolerance = op == KERNEL_AXPY_F64 ? DOUBLE_TOLERANCE : FLOAT_TOLERANCE;
	uint64_t faults = 0;

	for (uint64_t i = first; i < end; i++)
		faults += !(fabs(error_at(op, mapped->work->seed, mapped->result, i)) <= tolerance);
	return faults;
}

bool formula_matches(const struct kernel_work *work, const void *result)
{
	return parallel_sum_in_shares(work->count, LEAST_ITEMS_PER_THREAD, formula_faults,
				      &(struct mapped){work, result}) == 0;
}
