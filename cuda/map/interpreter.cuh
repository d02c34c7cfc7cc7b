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
 * Warps do not wait for each other. One that has several areas in a row can take as many strips in
 * each call, which keeps more loads under way and spreads the cost of the calls.
 *
 * Each kernel that calls strip_run compiles every function again, which takes about ten seconds,
 * and needs about 90 registers. So call it from one place, and choose at run time what to do with
 * the results. The other calls, which strips.cuh has, are cheap to compile, and enough for a
 * program that is_plain. */
#pragma once

#include "cuda/map/loops.cuh"

/* Runs the instructions up to the next DO_LOOP or DO_END for each strip, and returns that one. */
STRIP_FUNCTION const Instruction *registers_run(const Instruction *first, char *column,
						unsigned lanes, unsigned strips,
						unsigned area_bytes)
{
	shared_assume(column);
	KeptAccumulator kept;
	/* Each instruction is fetched while the one before it runs. */
	const Instruction *next = first;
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
#define ROW_CASE(type, function, is_reversed)                                                      \
	CASE(DO_##type##_##function##_##is_reversed,                                               \
	     own.apply_by_rows<FUNCTION_##function>(given, column))
#define CAST_CASE(from, to)                                                                        \
	CASE(DO_##from##_TO_##to, own.cast<DTYPE_##from, DTYPE_##to>((dtype)given.detail()))
/* Only in packed items does a lane use bytes that are another's at other times. */
#define PACKING_CASES(items, bytes)                                                                \
	CASE(DO_UNPACK_##items##_OF_##bytes, own.unpack<items, bytes>({column, given.operand()}),  \
	     lanes_await())                                                                        \
	CASE(DO_PACK_##items##_OF_##bytes, lanes_await(),                                          \
	     own.pack<items, bytes>({column, given.operand()}))
	for (;;) {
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
			UNROLLED_OPCODES(FUNCTION_CASE)
			ROW_OPCODES(ROW_CASE, FLOAT32)
			CAST_OPCODES(CAST_CASE)
			PACKING_OPCODES(PACKING_CASES)
		case DO_NOTHING:
			break;
		default:
			__builtin_unreachable();
		}
		if (given.saved())
			kept.read().save({column, given.saved()});
		given = coming;
		next++;
		if (given.opcode() > DO_LOOP)
			continue;
		if (!--strips)
			return next;
		column += area_bytes;
		next = first;
		given = Fetched::at(next);
	}
#undef ON_ACCUMULATOR
#undef CASE
#undef FUNCTION_CASE
#undef ROW_CASE
#undef CAST_CASE
#undef PACKING_CASES
}

/* Evaluates a strip, or several whose areas follow each other. The whole warp calls this, and
 * afterwards any lane may read any result. */
__device__ __forceinline__ void strip_run(const Program &program, char *area, unsigned strips = 1)
{
	if (program.is_plain)
		return;
	char *column = area + own_lane() * CHUNK_BYTES;
	if (own_lane() < program.lanes)
		for (auto next = program.part<Instruction>(program.code_at);
		     next->opcode != DO_END;) {
			if (next->opcode != DO_LOOP) {
				next = registers_run(next, column, program.lanes, strips,
						     program.area_bytes);
				continue;
			}
#pragma unroll 1
			for (unsigned strip = 0; strip < strips; strip++)
				loop_run(Fetched::at(next), column + strip * program.area_bytes);
			next++;
		}
	__syncwarp();
}
