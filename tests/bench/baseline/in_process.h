/* The methods of the in-process baseline. Each returns the time of one job,
 * and what it allocates lasts until the process ends. */
#pragma once

#include "tests/bench/baseline/device.h"
#include "tests/bench/sample.h"

/* Upload, compute and download in turn: plainly, with four events, or in ordinary memory. */
uint64_t copies_ns(const struct work *work);
uint64_t copies_with_events_ns(const struct work *work);
uint64_t copies_pageable_ns(const struct work *work);

/* Plain copies in turn, in each process of a crowd. */
uint64_t crowd_ns(const struct work *work);

/* Kernels directly on pinned memory: one launch for all rows, each a job, or one for each step. */
uint64_t rows_ns(const struct work *work);
uint64_t chain_ns(const struct work *work);

/* An interval gather for each item, on resident arrays. */
uint64_t interval_ns(const struct work *work);

/* The mean time to plan and run an FFT at an unseen length, or an unseen count of the rows. */
uint64_t lengths_ns(const struct work *work);
uint64_t batches_ns(const struct work *work);

/* The mean time to compile, load and run an unseen expression, on resident arrays. */
uint64_t expressions_ns(const struct work *work);
