/* The interpreter, which kernels use as their first stage:
 *
 *     extern __shared__ uint4 areas[];
 *     const Program &program = program_open(parameter);
 *     char *area = (char *)areas + own_warp() * program.area_bytes;
 *     for (each strip of the warp) {
 *             strip_fetch(program, area, first, count);
 *             strip_await();
 *             strip_run(program, area);
 *             use the `count` items at area + program.results_at[0];
 *     }
 *
 * Warps do not wait for each other. One that has several areas can fetch a strip into each before
 * it awaits the first, which keeps more loads under way.
 *
 * Each kernel that calls strip_run compiles every function again, which takes about ten seconds,
 * and needs 64 registers. So call it from one place in one kernel, and choose at run time what to
 * do with the results. The other calls, which strips.cuh has, are cheap to compile, and enough for
 * a program that is_plain. */
#pragma once

#include "cuda/map/loops.cuh"

/* Runs instructions up to the next DO_LOOP or DO_END, and returns that one. It calls nothing, so
 * nothing that it holds is spilled. */
STRIP_FUNCTION const Instruction *registers_run(const Instruction *next, char *column,
						unsigned lanes)
{
	shared_assume(column);
	KeptAccumulator kept;
	for (;; next++) {
		const uint4 bits = *reinterpret_cast<const uint4 *>(next);
#define CASE(opcode, ...)                                                                          \
	case opcode: {                                                                             \
		const Operands given(bits, column);                                                \
		Accumulator own = kept.read();                                                     \
		__VA_ARGS__;                                                                       \
		kept.write(own);                                                                   \
		break;                                                                             \
	}
#define FUNCTION_CASE(type, function, is_reversed)                                                 \
	CASE(DO_##type##_##function##_##is_reversed,                                               \
	     own.apply<DTYPE_##type, FUNCTION_##function, is_reversed>(given))
#define CAST_CASE(from, to)                                                                        \
	CASE(DO_##from##_TO_##to, own.cast<DTYPE_##from, DTYPE_##to>(given.type))
/* Only in packed items does a lane use bytes that are another's at other times. */
#define PACKING_CASES(items, bytes)                                                                \
	CASE(DO_UNPACK_##items##_OF_##bytes, own.unpack<items, bytes>(given.slot, given.rows),     \
	     __syncwarp(lanes))                                                                    \
	CASE(DO_PACK_##items##_OF_##bytes, __syncwarp(lanes),                                      \
	     own.pack<items, bytes>(given.slot, given.rows))
		switch (bits.x & UINT8_MAX) {
			CASE(DO_LOAD, own.load(given.slot, given.rows))
			CASE(DO_SAVE, own.save(given.slot, given.rows))
			CASE(DO_FILL, own.fill(given.constant))
			CASE(DO_FILL_IMAGINARY, own.fill_imaginary(given.constant))
			CASE(DO_CHOOSE_4, own.choose<4>(given))
			CASE(DO_CHOOSE_8, own.choose<8>(given))
			CASE(DO_CHOOSE_16, own.choose<16>(given))
			CASE(DO_EXTEND_SIGN, own.extend_sign(given.type))
			CASE(DO_WIDEN_HALF, own.widen_half(given.type))
			CASE(DO_NARROW_HALF, own.narrow_half(given.type))
			FUNCTION_OPCODES(FUNCTION_CASE)
			CAST_OPCODES(CAST_CASE)
			PACKING_OPCODES(PACKING_CASES)
		case DO_END:
		case DO_LOOP:
			return next;
		default:
			__builtin_unreachable();
		}
#undef CASE
#undef FUNCTION_CASE
#undef CAST_CASE
#undef PACKING_CASES
	}
}

/* The whole warp calls this. Afterwards any lane may read any result. */
template <Repertoire REPERTOIRE = FULL>
__device__ __forceinline__ void strip_run(const Program &program, char *area)
{
	if (program.is_plain)
		return;
	char *column = area + own_lane() * CHUNK_BYTES;
	if (own_lane() < program.lanes)
		for (auto next = program.part<Instruction>(program.code_at);; next++) {
			if (next->opcode != DO_LOOP)
				next = registers_run(next, column,
						     WHOLE_WARP >> (WARP_THREADS - program.lanes));
			if (next->opcode == DO_END)
				break;
			loop_run<REPERTOIRE>(next, column);
		}
	__syncwarp();
}
