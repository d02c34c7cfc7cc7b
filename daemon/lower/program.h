/* Lowering: a job becomes a list of backend steps over one block of device memory. */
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

struct program {
	struct step *steps;
	size_t count, capacity;
	/* The steps from here on run only if those before found no fault. */
	size_t checkpoint;
	bool can_fault;
	bool fault_spoils_output;
	unsigned mark_count;
	enum phase phase_after[MAX_MARKS];
};

struct program_needs {
	uint64_t workspace_bytes; /* a lower bound while a plan is missing */
	bool plan_missing;
	struct plan_key plan; /* one that the work does not hold yet */
};

struct program_needs program_measure(const struct work *work, const struct backend *backend);

/* Refills `program`, and copies inline inputs to the mailbox. The work must hold all its plans. */
void program_build(struct program *program, const struct work *work, const struct backend *backend,
		   void *workspace, struct mailbox *mailbox);

void program_done(struct program *program);

/* A transform's plans have batch sizes 1, 4, 16 and so on, so that few plans serve every batch. */
#define FFT_RUNG_FACTOR 4

/* The largest of those for this length. */
uint64_t fft_top_rung(uint64_t length);
