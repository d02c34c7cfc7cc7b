/* How a kernel reports the first bad item that it finds. The threads that find one do it all, so a
 * job with none pays for no further launch. */
#pragma once

#include "cuda/runtime/steps.cuh"

struct Checker {
	Watch *watch;
	uint32_t step_number;

	/* A step's own fault must not stop it, since it may yet find an earlier bad item. */
	__device__ bool is_halted() const
	{
		uint32_t faulty_step = watch->faulty_step;
		return faulty_step != UINT32_MAX && faulty_step != step_number;
	}

	__device__ void note_bad_item(const column &checked, uint64_t position) const
	{
		const volatile unsigned long long &first_bad = watch->first_bad;
		/* Looking first keeps a flood of bad items from queueing on one word. */
		if (is_halted() || position >= first_bad ||
		    position >= atomicMin(&watch->first_bad, position))
			return;
		watch->faulty_step = step_number;
		watch->halted = true;
		/* A thread whose report may have overwritten that of an earlier item writes that
		 * one again. The position only falls, so this ends. */
		volatile index_fault &fault = *watch->fault;
		for (uint64_t reported = NO_FAULT; position < reported; position = first_bad) {
			__threadfence_system();
			fault.step = step_number;
			fault.position = reported = position;
			fault.index = column_load(&checked, position);
			__threadfence_system();
		}
	}
};
