/* A deposit by one block of a batch. Its items are few, so each goes straight to the ledger. */
#pragma once

#include "cuda/runtime/block.cuh"
#include "cuda/scatter/terms.cuh"

__device__ inline void far_term_add(const ledger &ledger, const key_rule &rule, uint32_t cell,
				    uint64_t bits, uint64_t position)
{
	if (ledger.kind == TERM_REAL) {
		unsigned __int128 term = real_term(&ledger, term_value(bits, (dtype)ledger.dtype),
						   ledger_scale(&ledger, cell));
		halves_add(ledger, cell, term >> 64, term);
		return;
	}
	uint64_t term = term_of(&ledger, &rule, bits, position);
	if (term_is_summed((term_kind)ledger.kind))
		word_add(ledger, cell, term);
	else
		word_raise(ledger,
			   ledger.kind == TERM_SCALE ? ledger_scales(&ledger) : ledger.words, cell,
			   term);
}

__device__ inline void block_span_widen(const step &step)
{
	const deposit_step &deposit = step.deposit;
	uint32_t span[2] = {};
#pragma unroll 1
	for (unsigned i = threadIdx.x; i < span_items(&deposit); i += BATCH_THREADS) {
		uint64_t bits = deposit_value_bits(&deposit, step.in, deposit.first + i);
		span_take(&deposit, term_value(bits, (dtype)deposit.ledger.dtype), span);
	}
	span_join(deposit.ledger, span);
}

static __device__ __noinline__ void block_deposit(const step &step)
{
	const deposit_step &deposit = step.deposit;
	const ledger &ledger = deposit.ledger;
	if (ledger.kind == TERM_SPAN)
		return block_span_widen(step);
	if (ledger.kind == TERM_SCALE && ledger_common_scale(&ledger))
		return;
	const key_rule rule = ledger_rule(&ledger);
#pragma unroll 1
	for (unsigned i = threadIdx.x; i < deposit.count; i += BATCH_THREADS) {
		uint64_t bits = deposit_value_bits(&deposit, step.in, deposit.first + i), position;
		uint64_t cell = deposit_cell(&deposit, deposit.first + i, &position);
		if (cell < ledger.count && !(deposit.skips_nan && bits_are_nan(bits, &rule)))
			far_term_add(ledger, rule, cell, bits, position);
	}
}
