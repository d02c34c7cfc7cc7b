/* Lowering: a job, or a chain of them, becomes a list of backend steps over one block of device
 * memory. */
#pragma once

#include "daemon/work.h"

/* Pinned memory through which a lane's inline operands and faults pass. */
struct mailbox {
	struct index_fault fault;
	_Alignas(DEVICE_ALIGNMENT) char in[MAX_INLINE_BYTES];
	char out[MAX_INLINE_BYTES];
};

/* What the device does between one mark and the next. */
enum phase {
	PHASE_NONE,
	PHASE_H2D,
	PHASE_KERNEL,
	PHASE_D2H
};

/* What a fault at the end of a stage would mean. */
struct stage_check {
	bool present;
	unsigned job;
	enum role role;
	enum check_kind kind;
	uint64_t bound;
};

/* Steps that are launched together. The next stage starts once the host has seen them end, and
 * only if they found no fault, so no step needs to distrust what a check before it has passed. */
struct stage {
	size_t end; /* in the program's steps */
	unsigned first_mark, last_mark;
	enum phase phase_after[MAX_MARKS];
	unsigned job; /* of its last step */
	struct stage_check check;
	bool output_touched; /* by this stage or an earlier one */
};

struct program {
	struct step *steps;
	size_t count, capacity;
	struct stage *stages;
	size_t stage_count, stage_capacity;
	uint64_t inline_result_bytes;
};

/* Returns the size of the workspace, and lists the plans that the work does not hold yet. While
 * there are any, the size is only a lower bound. */
uint64_t program_measure(const struct work *work, const struct backend *backend,
			 struct plan_keys *missing_plans);

/* Refills `program`, and copies inline inputs to the mailbox. The work must hold all its plans. */
void program_build(struct program *program, const struct work *work, const struct backend *backend,
		   void *workspace, struct mailbox *mailbox);

void program_done(struct program *program);

/* A transform's plans have batch sizes 1, 4, 16 and so on, so that few plans serve every batch. */
#define FFT_RUNG_FACTOR 4

/* The largest of those for this length. */
uint64_t fft_top_rung(uint64_t length);

/* The memory that the stream of such a job keeps. */
uint64_t stream_bytes(const struct job_spec *spec);
