/* The CPU backend's steps. Each runs on the calling thread. */
#pragma once

#include <stdatomic.h>

#include "daemon/items/values.h"

/* These two write *fault only if they find one. The first gives up once *is_dropped is set. */
void cpu_items(const struct step *step, struct index_fault *fault, const atomic_bool *is_dropped);
void cpu_gather(const struct step *step, struct index_fault *fault);

void cpu_strided(const struct step *step, const atomic_bool *is_dropped);

/* Runs the step and returns true if it is an interval move that must write some places twice. */
bool cpu_move_overlaps(const struct step *step);

void cpu_map(const struct step *step, const atomic_bool *is_dropped);

void cpu_reduce(const struct step *step, const atomic_bool *is_dropped);

void cpu_select(const struct step *step, const atomic_bool *is_dropped);
void cpu_nonzero(const struct step *step);
void cpu_deposit(const struct step *step, const atomic_bool *is_dropped);
void cpu_hash(const struct step *step);
void cpu_mark_runs(const struct step *step);
void cpu_fold(const struct step *step);
void cpu_scan(const struct step *step);

uint64_t cpu_sort_scratch_bytes(const struct sort_step *sort);
void cpu_sort(const struct step *step);

/* For STEP_TOP and STEP_QUANTILE. */
uint64_t cpu_selection_scratch_bytes(const struct step *step);
void cpu_top(const struct step *step, const atomic_bool *is_dropped);
void cpu_quantile(const struct step *step, const atomic_bool *is_dropped);

int cpu_plan_new(const struct plan_key *key, struct backend_plan *ret_plan, struct error *err);
void cpu_plan_free(const struct plan_key *key, void *handle);
void cpu_fft(const struct step *step);
void cpu_fft_done(void);
