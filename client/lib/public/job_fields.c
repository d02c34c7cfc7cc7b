/* The fields of struct griddle_job, by the tables of roles and options. A row of either table that
 * has no line here does not compile. */
#include "client/lib/public/job_fields.h"

#include <inttypes.h>

#include "proto/job/domain.h"
#include "proto/text/formula.h"
#include "proto/wire/options.h"

/* The offset of each role's field. The members of lists lie elsewhere, and the library itself
 * takes `base` from `out`. */
#define AT(field) offsetof(struct griddle_job, field)
#define NO_FIELD 0
#define FIELD_OF_in AT(in)
#define FIELD_OF_indices AT(indices)
#define FIELD_OF_segments AT(segments)
#define FIELD_OF_by AT(by)
#define FIELD_OF_initial AT(initial)
#define FIELD_OF_values AT(values)
#define FIELD_OF_from AT(from)
#define FIELD_OF_to AT(to)
#define FIELD_OF_base NO_FIELD
#define FIELD_OF_then_by NO_FIELD
#define FIELD_OF_more_in NO_FIELD
#define FIELD_OF_more_out NO_FIELD
#define FIELD_OF_edges AT(edges)
#define FIELD_OF_q AT(q)
#define FIELD_OF_out AT(out)
#define FIELD_OF_values_out AT(values_out)
#define FIELD_OF_indices_out AT(indices_out)
#define FIELD_OF_inverse_out AT(inverse_out)
#define FIELD_OF_counts_out AT(counts_out)

#define ROLE_OFFSET(id, name) FIELD_OF_##name,
static const size_t operand_offsets[ROLE_COUNT] = {ROLES(ROLE_OFFSET)};

/* Each option is a FLAG, a FIELD, or is read APART: by lists_import, or for the whole task. Those
 * that only the splitter sets have NONE. */
#define SOURCE_OF_timeout_ns APART, timeout_ns
#define SOURCE_OF_profile APART, flags
#define SOURCE_OF_axis APART, axes
#define SOURCE_OF_op FIELD, scan_op
#define SOURCE_OF_exclusive FLAG, GRIDDLE_EXCLUSIVE
#define SOURCE_OF_reverse FLAG, GRIDDLE_REVERSE
#define SOURCE_OF_include_initial FLAG, GRIDDLE_INCLUDE_INITIAL
#define SOURCE_OF_descending FLAG, GRIDDLE_DESCENDING
#define SOURCE_OF_side FLAG, GRIDDLE_RIGHT
#define SOURCE_OF_mode FIELD, mode
#define SOURCE_OF_axes APART, axes
#define SOURCE_OF_norm FIELD, norm
#define SOURCE_OF_size APART, fft_size
#define SOURCE_OF_hop FIELD, hop
#define SOURCE_OF_window FIELD, window
#define SOURCE_OF_average FIELD, average
#define SOURCE_OF_iq FLAG, GRIDDLE_IQ
#define SOURCE_OF_shift FLAG, GRIDDLE_SHIFT
#define SOURCE_OF_db FLAG, GRIDDLE_DECIBELS
#define SOURCE_OF_wait_for_plan FLAG, GRIDDLE_WAIT_FOR_PLAN
#define SOURCE_OF_coordinates FLAG, GRIDDLE_COORDINATES
#define SOURCE_OF_reduction FIELD, reduction
#define SOURCE_OF_over APART, axes
#define SOURCE_OF_skip_nan FLAG, GRIDDLE_SKIP_NAN
#define SOURCE_OF_correction FIELD, correction
#define SOURCE_OF_combine FIELD, combine
#define SOURCE_OF_clear FLAG, GRIDDLE_CLEAR
#define SOURCE_OF_per_line FLAG, GRIDDLE_PER_LINE
#define SOURCE_OF_k FIELD, k
#define SOURCE_OF_smallest FLAG, GRIDDLE_SMALLEST
#define SOURCE_OF_kth FLAG, GRIDDLE_KTH
#define SOURCE_OF_part_start NONE, 0
#define SOURCE_OF_part_of NONE, 0
#define SOURCE_OF_first_position NONE, 0
#define SOURCE_OF_out_length NONE, 0
#define SOURCE_OF_first_index NONE, 0

/* Calls the macro for an option's kind of source, such as IMPORT_FLAG(iq, GRIDDLE_IQ). */
#define BY_SOURCE(prefix, name, ...) BY_KIND(prefix, name, __VA_ARGS__)
#define BY_KIND(prefix, name, kind, source) prefix##_##kind(name, source)

// NOLINTBEGIN(bugprone-macro-parentheses)
#define IMPORT(id, name, ...) BY_SOURCE(IMPORT, name, SOURCE_OF_##name)
#define IMPORT_FLAG(name, flag) spec->options.name = !!(job->flags & flag);
#define IMPORT_FIELD(name, field) spec->options.name = job->field;
#define IMPORT_APART(name, field) (void)job->field;
#define IMPORT_NONE(name, field)

#define BIT(id, name, ...) BY_SOURCE(BIT, name, SOURCE_OF_##name)
#define BIT_FLAG(name, flag) | flag
#define BIT_FIELD(name, field)
#define BIT_APART(name, field)
#define BIT_NONE(name, field)
// NOLINTEND(bugprone-macro-parentheses)

#define KNOWN_FLAGS (TASK_FLAGS JOB_OPTIONS(BIT))

int job_fields_check(const struct griddle_job *job, struct error *err)
{
	if (job->op < GRIDDLE_COPY || job->op >= OP_COUNT)
		return error_set(err, ERROR_INVALID, "there is no operation %u", job->op);
	if (job->flags & ~(uint64_t)KNOWN_FLAGS)
		return error_set(err, ERROR_INVALID, "unknown job flags %#" PRIx64,
				 job->flags & ~(uint64_t)KNOWN_FLAGS);
	if (job->axis_count > MAX_FFT_AXES)
		return error_set(err, ERROR_INVALID, "axis_count is %u and the limit is %d",
				 job->axis_count, MAX_FFT_AXES);
	if (job->more_key_count > MAX_MORE_KEYS || (job->more_key_count && !job->more_keys))
		return error_set(err, ERROR_INVALID,
				 "more_keys must point to more_key_count keys, %d at most",
				 MAX_MORE_KEYS);
	if (job->more_in_count >= MAX_FORMULA_INPUTS || (job->more_in_count && !job->more_in))
		return error_set(err, ERROR_INVALID,
				 "more_in must point to more_in_count operands, %d at most",
				 MAX_FORMULA_INPUTS - 1);
	if (job->more_out_count >= MAX_OUTPUTS || (job->more_out_count && !job->more_out))
		return error_set(err, ERROR_INVALID,
				 "more_out must point to more_out_count operands, %d at most",
				 MAX_OUTPUTS - 1);
	if (job->expression && !op_has_trait(job->op, EVALUATES))
		return error_set(err, ERROR_INVALID, "expression does not apply to %s",
				 op_name(job->op));
	if (job->input_names && !job->expression)
		return error_set(err, ERROR_INVALID, "input_names needs an expression");
	return 0;
}

static void lists_import(struct job_options *options, const struct griddle_job *job, bool is_fft)
{
	struct axis_list *axes = is_fft ? &options->axes : &options->axis, *size = &options->size;
	for (axes->count = 0; axes->count < job->axis_count; axes->count++)
		axes->items[axes->count] = job->axes[axes->count];
	for (uint32_t i = 0; i < MAX_FFT_AXES; i++)
		if (job->fft_size[i])
			size->count = max_u64(i + 1, options->axes.count);
	for (uint32_t i = 0; i < size->count; i++)
		size->items[i] = job->fft_size[i] ? (int64_t)min_u64(job->fft_size[i], INT64_MAX)
						  : DEFAULT_SIZE;
}

int job_options_import(struct job_spec *spec, const struct griddle_job *job, struct error *err)
{
	JOB_OPTIONS(IMPORT)
	struct job_options *options = &spec->options;
	lists_import(options, job, op_has_option(spec->op, OPTION_AXES));
	for (; op_has_option(spec->op, OPTION_OVER) && options->axis.count; options->axis.count--)
		if (axis_set_add(&options->over, job->axes[options->axis.count - 1], err) < 0)
			return -EINVAL;
	for (uint64_t i = 0; i < job->more_key_count; i++) {
		if (job->more_keys[i].flags & ~(uint64_t)GRIDDLE_DESCENDING)
			return error_set(err, ERROR_INVALID,
					 "a key takes no flag but GRIDDLE_DESCENDING");
		options->descending |= job->more_keys[i].flags ? 2U << i : 0;
	}
	if (job->stream && !op_has_trait(spec->op, STREAMS))
		return error_set(err, ERROR_INVALID, "stream does not apply to %s",
				 op_name(spec->op));
	return options_check(spec->op, options, err);
}

const struct griddle_operand *job_field(const struct griddle_job *job, enum role role)
{
	if (ROLES_OF(role) & ROLES_THEN_BY)
		return &job->more_keys[role - ROLE_THEN_BY].operand;
	if (ROLES_OF(role) & ROLES_MORE_IN)
		return &job->more_in[role - ROLE_MORE_IN];
	if (ROLES_OF(role) & ROLES_MORE_OUT)
		return &job->more_out[role - ROLE_MORE_OUT];
	return (const void *)((const char *)job + operand_offsets[role]);
}

HOT_INLINE bool operand_is_given(const struct griddle_operand *operand)
{
	return (uintptr_t)operand->data | (uintptr_t)operand->array | (uintptr_t)operand->shape |
	       (uintptr_t)operand->strides | operand->offset | operand->count | operand->dtype |
	       operand->ndim;
}

role_set job_roles(const struct griddle_job *job)
{
	role_set roles = operations[job->op].needed_roles |
			 ROLES_FROM(ROLE_THEN_BY, job->more_key_count) |
			 ROLES_FROM(ROLE_MORE_IN, min_u64(job->more_in_count, MAX_INPUTS - 1)) |
			 ROLES_FROM(ROLE_MORE_OUT, job->more_out_count);
	UNROLLED
	for (enum role role = 0; role < ROLE_COUNT; role++)
		if (operand_offsets[role] != NO_FIELD && !(roles & ROLES_OF(role)) &&
		    operand_is_given(job_field(job, role)))
			roles |= ROLES_OF(role);
	return roles;
}
