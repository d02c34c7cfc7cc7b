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
	/* Each instruction is fetched while the one before it runs. */
	Fetched given = Fetched::at(next), coming;
	auto advance = [&] {
		given = coming;
		coming = Fetched::at(++next + 1);
	};
	/* A mask that is not a constant costs several instructions. */
	auto lanes_await = [&] {
		if (lanes == WARP_THREADS)
			__syncwarp();
		else
			__syncwarp((1U << lanes) - 1);
	};
#define ON_ACCUMULATOR(...)                                                                        \
	{                                                                                          \
		given.conceal();                                                                   \
		Accumulator own = kept.read();                                                     \
		__VA_ARGS__;                                                                       \
		kept.write(own);                                                                   \
	}
#define CASE(opcode, ...)                                                                          \
	case opcode:                                                                               \
		ON_ACCUMULATOR(__VA_ARGS__)                                                        \
		break;
#define FUNCTION_CASE(type, function, is_reversed)                                                 \
	CASE(DO_##type##_##function##_##is_reversed,                                               \
	     own.apply<DTYPE_##type, FUNCTION_##function, is_reversed>(given, column))
#define CAST_CASE(from, to)                                                                        \
	CASE(DO_##from##_TO_##to, own.cast<DTYPE_##from, DTYPE_##to>((dtype)given.detail()))
/* Only in packed items does a lane use bytes that are another's at other times. */
#define PACKING_CASES(items, bytes)                                                                \
	CASE(DO_UNPACK_##items##_OF_##bytes, own.unpack<items, bytes>({column, given.operand()}),  \
	     lanes_await())                                                                        \
	CASE(DO_PACK_##items##_OF_##bytes, lanes_await(),                                          \
	     own.pack<items, bytes>({column, given.operand()}))
	for (; given.opcode() > DO_LOOP; given = coming, next++) {
		coming = Fetched::at(next + 1);
		if (given.first() & SLOT_IS_LOADED)
			ON_ACCUMULATOR(own.load({column, given.first()}))
		switch (given.opcode()) {
			CASE(DO_FILL, own.fill(given.constant<uint64_t>()))
			CASE(DO_FILL_IMAGINARY, own.fill_imaginary(given.constant<uint64_t>()))
			CASE(DO_CHOOSE_4, own.choose<4>(given, column))
			CASE(DO_CHOOSE_8, own.choose<8>(given, column))
			CASE(DO_CHOOSE_16, own.choose<16>(given, column))
			CASE(DO_EXTEND_SIGN, own.extend_sign((dtype)given.detail()))
			CASE(DO_WIDEN_HALF, own.widen_half((dtype)given.detail()))
			CASE(DO_NARROW_HALF, own.narrow_half((dtype)given.detail()))
			CASE(DO_HORNER_4, own.horner<float>(given, column, advance))
			CASE(DO_HORNER_8, own.horner<double>(given, column, advance))
			FUNCTION_OPCODES(FUNCTION_CASE)
			CAST_OPCODES(CAST_CASE)
			PACKING_OPCODES(PACKING_CASES)
		case DO_NOTHING:
			break;
		default:
			__builtin_unreachable();
		}
		if (given.saved())
			kept.read().save({column, given.saved()});
	}
#undef ON_ACCUMULATOR
#undef CASE
#undef FUNCTION_CASE
#undef CAST_CASE
#undef PACKING_CASES
	return next;
}

/* The whole warp calls this. Afterwards any lane may read any result. */
__device__ __forceinline__ void strip_run(const Program &program, char *area)
{
	if (program.is_plain)
		return;
	char *column = area + own_lane() * CHUNK_BYTES;
	unsigned lanes = program.lanes;
	if (own_lane() < lanes)
		for (auto next = program.part<Instruction>(program.code_at);;) {
			Fetched given = Fetched::at(next);
			if (given.opcode() == DO_END)
				break;
			if (given.opcode() == DO_LOOP) {
				loop_run(given, column);
				next++;
			} else {
				next = registers_run(next, column, lanes);
			}
		}
	__syncwarp();
}
