/* Draws, spells and works out random expressions. Each begins as x, and each of its steps applies a
 * function to the value so far and an operand. No function magnifies an error much. */
#include "tests/bench/unseen_maps.h"

#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/bench/parallel.h"
#include "tests/bench/random.h"

#define LEAST_STEPS 4
#define MOST_STEPS 12
#define LEAST_ITEMS_PER_THREAD (1 << 14)

/* As a share of one more than the item's size. Single precision gives about 1e-6. */
#define TOLERANCE 1e-4

enum function {
	ADD,
	SUBTRACT,
	MULTIPLY,
	MINIMUM,
	MAXIMUM,
	SINE_PLUS,
	COSINE_TIMES,
	TANH_OF_SUM,
	DECAY_MINUS,
	FUNCTION_COUNT,
};

/* What goes before the value so far, between it and the operand, and after that. */
static const char *const spellings[FUNCTION_COUNT][3] = {
	[ADD] = {"(", " + ", ")"},
	[SUBTRACT] = {"(", " - ", ")"},
	[MULTIPLY] = {"(", " * ", ")"},
	[MINIMUM] = {"minimum(", ", ", ")"},
	[MAXIMUM] = {"maximum(", ", ", ")"},
	[SINE_PLUS] = {"(sin(", ") + ", ")"},
	[COSINE_TIMES] = {"(cos(", ") * ", ")"},
	[TANH_OF_SUM] = {"tanh(", " + ", ")"},
	[DECAY_MINUS] = {"(exp(-abs(", ")) - ", ")"},
};

enum operand {
	OPERAND_X,
	OPERAND_Y,
	OPERAND_NUMBER,
	OPERAND_COUNT
};

struct expression {
	size_t step_count;
	struct step {
		enum function function;
		enum operand operand;
		double number; /* in 64ths, so that six decimals spell it exactly */
	} steps[MOST_STEPS];
};

/* The first operand is y, so that every expression reads both inputs. */
static struct expression expression_draw(const struct work *work, size_t number)
{
	uint64_t seed = random_bits_at(~work->seed, number), drawn = 0;
	struct expression expression = {
		.step_count =
			LEAST_STEPS + random_at(seed, drawn++) % (MOST_STEPS - LEAST_STEPS + 1)};

	for (size_t i = 0; i < expression.step_count; i++) {
		struct step *step = &expression.steps[i];
		step->function = random_at(seed, drawn++) % FUNCTION_COUNT;
		step->operand = i == 0 ? OPERAND_Y : random_at(seed, drawn++) % OPERAND_COUNT;
		step->number = (double)(1 + random_at(seed, drawn++) % 63) / 64;
	}
	return expression;
}

struct map_text unseen_map_text(const struct work *work, size_t number, const char *suffix)
{
	struct expression expression = expression_draw(work, number);
	struct map_text spelled;
	FILE *stream = fmemopen(spelled.text, sizeof spelled.text, "w");
	if (!stream)
		err(EXIT_FAILURE, "cannot spell an expression");

	for (size_t i = expression.step_count; i-- > 0;)
		fputs(spellings[expression.steps[i].function][0], stream);
	fputc('x', stream);
	for (size_t i = 0; i < expression.step_count; i++) {
		const struct step *step = &expression.steps[i];
		fputs(spellings[step->function][1], stream);
		if (step->operand == OPERAND_NUMBER)
			fprintf(stream, "%.6f%s", step->number, suffix);
		else
			fputc(step->operand == OPERAND_X ? 'x' : 'y', stream);
		fputs(spellings[step->function][2], stream);
	}
	fclose(stream);
	return spelled;
}

static double function_apply(enum function function, double value, double operand)
{
	switch (function) {
	case ADD:
		return value + operand;
	case SUBTRACT:
		return value - operand;
	case MULTIPLY:
		return value * operand;
	case MINIMUM:
		return fmin(value, operand);
	case MAXIMUM:
		return fmax(value, operand);
	case SINE_PLUS:
		return sin(value) + operand;
	case COSINE_TIMES:
		return cos(value) * operand;
	case TANH_OF_SUM:
		return tanh(value + operand);
	default:
		return exp(-fabs(value)) - operand;
	}
}

struct mapped {
	struct expression expression;
	const float *x, *y, *result;
};

static uint64_t map_faults(const void *context, uint64_t first, uint64_t end)
{
	const struct mapped *mapped = context;
	uint64_t faults = 0;

	for (uint64_t i = first; i < end; i++) {
		double value = mapped->x[i];
		for (size_t n = 0; n < mapped->expression.step_count; n++) {
			const struct step *step = &mapped->expression.steps[n];
			double operands[] = {mapped->x[i], mapped->y[i], step->number};
			value = function_apply(step->function, value, operands[step->operand]);
		}
		faults += !(fabs(mapped->result[i] - value) <= TOLERANCE * (1 + fabs(value)));
	}
	return faults;
}

void unseen_map_check(const struct work *work, size_t number, const float *result,
		      const char *author)
{
	const float *x = work->in;
	struct mapped mapped = {expression_draw(work, number), x, x + work->spec.length, result};

	if (parallel_sum_in_shares(work->spec.length, LEAST_ITEMS_PER_THREAD, map_faults, &mapped))
		errx(EXIT_FAILURE, "wrong map from %s: %s", author,
		     unseen_map_text(work, number, "").text);
}
