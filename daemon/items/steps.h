/* The steps that treat each item alone. A backend runs step_item for every item, in any order.
 * With a constant `kind`, each of these compiles down to its one case. */
#pragma once

#include "daemon/items/fourier.h"
#include "daemon/items/keys.h"
#include "daemon/items/ledger.h"
#include "daemon/items/moves.h"
#include "daemon/items/ranks.h"
#include "daemon/items/spectrum.h"

/* Reads no device memory, so for an interval step it is only a guess. */
ITEM_RULE uint64_t step_likely_count(enum step_kind kind, const struct step *step)
{
	switch (kind) {
	case STEP_CONVERT:
		return step->convert.rows * step->convert.out_columns;
	case STEP_TRANSPOSE:
		return step->transpose.lines.outer * step->transpose.lines.length *
		       step->transpose.lines.inner;
	case STEP_TAKE:
		return step->take.lines.outer * step->take.indices.count * step->take.lines.inner;
	case STEP_SEARCH:
		return step->search.values.count;
	case STEP_TOP_PICK:
		return step->top.rows * top_width(&step->top);
	case STEP_QUANTILE_PICK:
		return step->quantile.rows * step->quantile.q_count;
	case STEP_CHECK:
		return step->check.checked.count;
	case STEP_HEADS:
		return step->heads.count;
	case STEP_INTERVAL:
		return step->interval.likely_count;
	case STEP_COMPACT:
		return (uint64_t)step->compact.rows * step->compact.row_words;
	case STEP_SETTLE:
		return settle_count(&step->settle);
	case STEP_PICK:
		return step->pick.at.count;
	case STEP_MERGE:
		return (step->merge.keys.count + MERGED_AT_ONCE - 1) / MERGED_AT_ONCE;
	case STEP_NUMBER_RUNS:
		return step->runs.keys.count;
	case STEP_WINDOW:
		return step->window.size;
	case STEP_FRAMES:
		return step->frames.out_rows * step->frames.out_pitch;
	case STEP_POWER:
		return power_count(&step->power);
	case STEP_CHIRP:
		return chirp_count(&step->chirp);
	case STEP_BUTTERFLY:
		return step->butterfly.rows
		       << (step->butterfly.length_log2 - step->butterfly.radix_log2);
	case STEP_MEANS:
		return step->means.lines * step->means.rows * step->means.bins.count;
		BACKEND_STEPS(STEP_CASE)
		SHORTCUT_STEPS(STEP_CASE)
		break;
	}
	return 0;
}

ITEM_RULE uint64_t step_count(enum step_kind kind, const struct step *step)
{
	if (kind == STEP_INTERVAL)
		return column_load(&step->interval.segments, step->interval.segments.count - 1);
	return step_likely_count(kind, step);
}

/* What a step whose item can fail has checked. */
ITEM_RULE const struct column *step_checked(enum step_kind kind, const struct step *step)
{
	return kind == STEP_TAKE ? &step->take.indices : &step->check.checked;
}

/* Returns false if the item fails a check. */
ITEM_RULE __attribute__((always_inline)) bool step_item(enum step_kind kind,
							const struct step *step, uint64_t i)
{
	switch (kind) {
	case STEP_CONVERT:
		convert_item(&step->convert, step->in, step->out, i / step->convert.out_columns,
			     i % step->convert.out_columns);
		break;
	case STEP_TRANSPOSE:
		transpose_item(&step->transpose, step->in, step->out, i);
		break;
	case STEP_TAKE:
		return take_item(&step->take, step->in, step->out, i);
	case STEP_SEARCH:
		search_item(&step->search, step->out, i);
		break;
	case STEP_TOP_PICK:
		top_pick_item(&step->top, step->in, step->out, i);
		break;
	case STEP_QUANTILE_PICK:
		quantile_pick_item(&step->quantile, step->in, step->out, i);
		break;
	case STEP_CHECK:
		return !item_is_bad(&step->check, i);
	case STEP_HEADS:
		heads_item(&step->heads, step->out, i);
		break;
	case STEP_INTERVAL:
		interval_item(&step->interval, step->in, step->out, i);
		break;
	case STEP_COMPACT:
		compact_item(&step->compact, step->in, step->out, (uint32_t)i);
		break;
	case STEP_SETTLE:
		settle_item(&step->settle, step->in, step->out, i);
		break;
	case STEP_PICK:
		pick_item(&step->pick, step->in, step->out, i);
		break;
	case STEP_MERGE:
		merge_item(&step->merge, step->in, step->out, i);
		break;
	case STEP_NUMBER_RUNS:
		run_number_item(&step->runs, step->in, step->out, i);
		break;
	case STEP_WINDOW:
		window_item(&step->window, step->out, i);
		break;
	case STEP_FRAMES:
		frames_item(&step->frames, step->in, step->out, i);
		break;
	case STEP_POWER:
		power_item(&step->power, step->in, step->out, i);
		break;
	case STEP_CHIRP:
		chirp_item(&step->chirp, step->in, step->out, i);
		break;
	case STEP_BUTTERFLY:
		butterfly_item(&step->butterfly, step->in, step->out, i);
		break;
	case STEP_MEANS:
		means_item(&step->means, step->in, step->out, i);
		break;
		BACKEND_STEPS(STEP_CASE)
		SHORTCUT_STEPS(STEP_CASE)
		break;
	}
	return true;
}
