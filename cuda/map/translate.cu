/* Translating an evaluation into a program: choosing its instructions, and a slot for each value
 * that cannot stay in the accumulator. */
#include <assert.h>
#include <float.h>

#include <algorithm>

#include "cuda/map/code.cuh"

extern "C" {
#include "daemon/items/functions_casts.h"
}

namespace
{

constexpr int NONE = -1;

/* A node makes no more than this many instructions, and a result this many more. */
constexpr unsigned NODE_INSTRUCTIONS = 5, RESULT_INSTRUCTIONS = 3;

constexpr unsigned most_program_bytes(unsigned nodes, unsigned results, unsigned views,
				      unsigned ndim)
{
	return sizeof(Program) + views * (sizeof(View) + (ndim - 1) * sizeof(PlaceTerm)) +
	       (nodes * NODE_INSTRUCTIONS + results * RESULT_INSTRUCTIONS + 3) *
		       sizeof(Instruction);
}

/* An index has two terms at most. */
static_assert(most_program_bytes(MAX_INSTRUCTIONS, MAX_RESULTS, MAX_INPUTS + MAX_OUTPUTS + 1,
				 MAX_DIMS) +
		      MAX_DIMS * (sizeof(View) + 2 * sizeof(PlaceTerm)) <=
	      MAX_PROGRAM_BYTES);

/* With one lane and one run, a slot is one chunk. A node has one slot, and a result one more. */
static_assert((MAX_INSTRUCTIONS + MAX_RESULTS + 1) * CHUNK_BYTES <= LEAST_AREA_BYTES);

bool node_is_source(const node &node)
{
	return argument_count_of((function)node.function) == 0 &&
	       node.function != FUNCTION_CONSTANT;
}

unsigned held_bytes(dtype type)
{
	return dtype_bytes(held_dtype_of(type));
}

/* The opcode that a function of this dtype has. */
Opcode opcode_for(dtype type, function which, bool is_reversed)
{
	type = held_dtype_of(type);
	Opcode opcode = function_opcode(type, which, is_reversed);
	bool is_unsigned = type == DTYPE_UINT32 || type == DTYPE_UINT64;
	if (opcode != DO_LOOP || !is_unsigned || which == FUNCTION_ABS)
		return opcode;
	return function_opcode(type == DTYPE_UINT32 ? DTYPE_INT32 : DTYPE_INT64, which,
			       is_reversed);
}

/* The opcode that takes the arguments the other way round. */
Opcode reversed_opcode_for(dtype type, function which)
{
	bool commutes = which == FUNCTION_ADD || which == FUNCTION_MULTIPLY ||
			which == FUNCTION_EQUAL || which == FUNCTION_NOT_EQUAL ||
			(which >= FUNCTION_BITWISE_AND && which <= FUNCTION_BITWISE_XOR);
	return opcode_for(type, which, !commutes);
}

Opcode cast_opcode(dtype from, dtype to)
{
#define ROW(row_from, row_to)                                                                      \
	if (from == DTYPE_##row_from && to == DTYPE_##row_to)                                      \
		return DO_##row_from##_TO_##row_to;
	CAST_OPCODES(ROW)
#undef ROW
	return DO_LOOP;
}

/* The next dtype on the way of a cast in registers, which rounds only once. DTYPE_NONE if there is
 * no such way. Both dtypes are held ones, and an integer target is signed. */
dtype cast_next(dtype from, dtype to)
{
	if (cast_opcode(from, to) != DO_LOOP)
		return to;
	if (dtype_is_complex(to))
		return cast_next(from, real_dtype_of(to));
	if (from == DTYPE_FLOAT32)
		return DTYPE_FLOAT64;
	return from == DTYPE_UINT64 ? DTYPE_NONE : DTYPE_INT64;
}

/* The bits of a constant as it is held. Only a complex128 has a second half. */
uint64_t constant_bits(const node &node, unsigned half = 0)
{
	value constant = value_of_constant(&node);
	dtype type = held_dtype_of((dtype)node.dtype);
	alignas(CHUNK_BYTES) uint64_t halves[2] = {};
	alignas(CHUNK_BYTES) char item[CHUNK_BYTES] = {};
	if (value_kind_of(type) == VALUE_INTEGER) {
		memcpy(item, &constant.integer, dtype_bytes(type));
	} else if (dtype_is_single(type)) {
		single_number parts = single_number_of(constant.number);
		memcpy(item, &parts, dtype_bytes(type));
	} else {
		memcpy(item, &constant.number, dtype_bytes(type));
	}
	memcpy(halves, item, sizeof halves);
	return dtype_bytes(type) == sizeof(uint32_t) ? halves[0] << 32 | halves[0] : halves[half];
}

/* The same for the inverse of a real constant, if that is exact, and otherwise 0. */
uint64_t exact_inverse_bits(const node &divisor)
{
	auto type = (dtype)divisor.dtype;
	if (divisor.function != FUNCTION_CONSTANT || dtype_is_complex(type))
		return 0;
	int exponent;
	double number = value_of_constant(&divisor).number.real;
	if (fabs(frexp(number, &exponent)) != 0.5 || abs(exponent) >= FLT_MAX_EXP - 2)
		return 0;
	node inverse = divisor;
	inverse.dtype = held_dtype_of(type);
	inverse.constant.parts[0] = 1 / number;
	return constant_bits(inverse);
}

/* Rows of an area. */
struct Part {
	int16_t first = NONE;
	uint8_t rows = 0;

	explicit operator bool() const
	{
		return rows;
	}
};

/* Writes a program's instructions, for strips of one length. */
class Coder
{
      public:
	Coder(const evaluation &evaluation, Program &program, View *views, unsigned widest_bytes)
	    : evaluated(evaluation), nodes(evaluation_nodes(&evaluation)), program(program),
	      views(views), widest_bytes(widest_bytes),
	      next(const_cast<Instruction *>(program.part<Instruction>(program.code_at)))
	{
		unsigned all_runs = program.strip_items * widest_bytes / CHUNK_BYTES;
		program.lanes = std::min(all_runs, WARP_THREADS);
		runs = all_runs / program.lanes;
	}

	void run()
	{
		values_prepare();
		for (unsigned i = 0; i < evaluated.instruction_count; i++) {
			if (argument_count_of((function)nodes[i].function))
				node_compute(i);
			if (values[i].is_result)
				result_keep(i);
		}
		for (unsigned i = 0; i < evaluated.result_count; i++)
			program.results_at[i] =
				at_of(values[originals[evaluated.results[i]]].packed);
		program.is_plain = next == first;
		/* The interpreter fetches one instruction ahead. */
		emit({DO_END});
		emit({DO_END});
		program.bytes = reinterpret_cast<char *>(next) - reinterpret_cast<char *>(&program);
		program.area_bytes = row_count * program.lanes * CHUNK_BYTES;
	}

      private:
	/* Where a node's value is. The two parts are one if its dtype is the widest. */
	struct Value {
		Part slot, packed;
		uint16_t uses_left = 0;
		bool is_result = false;
	};

	const evaluation &evaluated;
	const node *nodes;
	Program &program;
	View *views;
	unsigned widest_bytes, runs;
	Instruction *next;
	const Instruction *first = next;
	const Instruction *narrowed = nullptr; /* `next` after the last emit_narrowing */
	dtype narrowed_type = DTYPE_NONE;
	Value values[MAX_INSTRUCTIONS];
	uint8_t originals[MAX_INSTRUCTIONS]; /* the first node that reads the same source */
	int held = NONE;                     /* the node whose value is in the accumulator */
	bool rows_taken[(MAX_INSTRUCTIONS + MAX_RESULTS + 1) * MAX_RUNS] = {};
	unsigned row_count = 0;

	dtype dtype_of(unsigned number) const
	{
		return (dtype)nodes[number].dtype;
	}

	unsigned argument(unsigned number, unsigned which) const
	{
		return originals[nodes[number].arguments[which]];
	}

	uint16_t at_of(Part part) const
	{
		return part.first * program.lanes * CHUNK_BYTES;
	}

	unsigned rows_for(unsigned item_bytes) const
	{
		return std::max(runs * item_bytes / widest_bytes, 1U);
	}

	/* Parts are aligned to their size, so no more is ever lost than a longest one for each. */
	Part part_take(unsigned item_bytes)
	{
		unsigned rows = rows_for(item_bytes), first = 0;
		while (std::count(rows_taken + first, rows_taken + first + rows, true))
			first += rows;
		std::fill_n(rows_taken + first, rows, true);
		row_count = std::max(row_count, first + rows);
		return {(int16_t)first, (uint8_t)rows};
	}

	void part_give_back(Part &part)
	{
		if (part)
			std::fill_n(rows_taken + part.first, part.rows, false);
		part = {};
	}

	void values_prepare()
	{
		int first_readers[MAX_SOURCES];
		std::fill_n(first_readers, MAX_SOURCES, NONE);
		for (unsigned i = 0; i < evaluated.instruction_count; i++) {
			originals[i] = i;
			for (unsigned k = 0; k < argument_count_of((function)nodes[i].function);
			     k++)
				values[argument(i, k)].uses_left++;
			if (!node_is_source(nodes[i]))
				continue;
			int &first_reader = first_readers[nodes[i].source];
			if (first_reader == NONE)
				first_reader = i;
			originals[i] = first_reader;
		}
		for (unsigned i = 0; i < evaluated.result_count; i++)
			values[originals[evaluated.results[i]]].is_result = true;
		for (unsigned i = 0; i < evaluated.source_count; i++) {
			Value &source = values[first_readers[i]];
			unsigned item_bytes = dtype_bytes(dtype_of(first_readers[i]));
			source.packed = part_take(item_bytes);
			if (item_bytes == widest_bytes)
				source.slot = source.packed;
			views[i].at = at_of(source.packed);
		}
	}

	SlotCode code_of(Part part) const
	{
		return (at_of(part) & SLOT_AT_BITS) | part.rows;
	}

	/* The last instruction, if one can be joined to its end. */
	Instruction *open_last() const
	{
		return next > first && next[-1].opcode != DO_LOOP && !next[-1].saved ? next - 1
										     : nullptr;
	}

	/* Joins an addition of a constant to the multiplication before it, if there is one. */
	bool horner_join(const Instruction &instruction)
	{
		Instruction *last = open_last();
		bool is_single = instruction.opcode == DO_FLOAT32_ADD_0 ||
				 instruction.opcode == DO_FLOAT32_SUBTRACT_0;
		bool is_double = instruction.opcode == DO_FLOAT64_ADD_0 ||
				 instruction.opcode == DO_FLOAT64_SUBTRACT_0;
		if (!(is_single || is_double) || instruction.operand || !last || !last->operand ||
		    last->opcode != (is_single ? DO_FLOAT32_MULTIPLY_0 : DO_FLOAT64_MULTIPLY_0))
			return false;
		last->opcode = is_single ? DO_HORNER_4 : DO_HORNER_8;
		last->goes_on = false;
		last->constant = instruction.constant;
		if (instruction.opcode == DO_FLOAT32_SUBTRACT_0 ||
		    instruction.opcode == DO_FLOAT64_SUBTRACT_0)
			last->constant ^= (uint64_t)1 << (is_single ? 31 : 63);
		if (last > first && last[-1].opcode == last->opcode &&
		    last[-1].operand == last->operand)
			last[-1].goes_on = !last[-1].saved && !last->first;
		return true;
	}

	void emit(Instruction instruction)
	{
		Instruction *last = open_last();
		if (last && last->opcode == DO_NOTHING && instruction.opcode > DO_NOTHING &&
		    !instruction.first) {
			instruction.first = last->first;
			*last = instruction;
		} else if (!horner_join(instruction)) {
			*next++ = instruction;
		}
	}

	void emit_on_constant(Opcode opcode, uint64_t constant)
	{
		emit({opcode, {}, 0, 0, 0, {constant}});
	}

	void emit_on_dtype(Opcode opcode, dtype type)
	{
		emit({opcode, {(uint8_t)type}});
	}

	void emit_packing(bool packs, unsigned number)
	{
		unsigned run_items = CHUNK_BYTES / widest_bytes;
		/* These instructions take the runs in place of the rows. */
		Part packed = {values[number].packed.first, (uint8_t)runs};
#define ROW(items, bytes)                                                                          \
	if (run_items == (items) && dtype_bytes(dtype_of(number)) == (bytes))                      \
		emit({packs ? DO_PACK_##items##_OF_##bytes : DO_UNPACK_##items##_OF_##bytes,       \
		      {},                                                                          \
		      code_of(packed)});
		PACKING_OPCODES(ROW)
#undef ROW
	}

	/* Makes what was computed in a wider dtype a value of this one. */
	void emit_narrowing(dtype type)
	{
		if (dtype_is_half(type)) {
			emit_on_dtype(DO_NARROW_HALF, type);
			emit_on_dtype(DO_WIDEN_HALF, type);
		} else if (type == DTYPE_INT8 || type == DTYPE_INT16) {
			emit_on_dtype(DO_EXTEND_SIGN, type);
		} else if (type == DTYPE_UINT8 || type == DTYPE_UINT16) {
			emit_on_constant(DO_INT32_BITWISE_AND_0, integer_cast(UINT64_MAX, type));
		} else {
			return;
		}
		narrowed = next;
		narrowed_type = type;
	}

	bool is_immediate(unsigned number) const
	{
		return nodes[number].function == FUNCTION_CONSTANT &&
		       dtype_of(number) != DTYPE_COMPLEX128;
	}

	void held_save()
	{
		values[held].slot = part_take(held_bytes(dtype_of(held)));
		if (!open_last())
			emit({DO_NOTHING});
		next[-1].saved = code_of(values[held].slot);
	}

	/* Call before the accumulator is overwritten. */
	void held_release()
	{
		if (held != NONE && values[held].uses_left && !values[held].slot &&
		    !is_immediate(held))
			held_save();
		held = NONE;
	}

	void source_unpack(unsigned number)
	{
		dtype type = dtype_of(number);
		emit_packing(false, number);
		if (!values[number].is_result)
			part_give_back(values[number].packed);
		if (type == DTYPE_BOOL)
			emit_on_constant(DO_UINT32_MINIMUM_0, 1);
		else if (dtype_is_half(type))
			emit_on_dtype(DO_WIDEN_HALF, type);
		else if (dtype_is_signed(type))
			emit_narrowing(type);
	}

	void hold(unsigned number)
	{
		if (held == (int)number)
			return;
		held_release();
		if (values[number].slot) {
			emit({DO_NOTHING,
			      {},
			      0,
			      SlotCode(code_of(values[number].slot) | SLOT_IS_LOADED)});
		} else if (nodes[number].function == FUNCTION_CONSTANT) {
			emit_on_constant(DO_FILL, constant_bits(nodes[number]));
			if (!is_immediate(number))
				emit_on_constant(DO_FILL_IMAGINARY,
						 constant_bits(nodes[number], 1));
		} else {
			source_unpack(number);
		}
		held = number;
	}

	Part slot_of(unsigned number)
	{
		if (!values[number].slot) {
			hold(number);
			held_save();
		}
		return values[number].slot;
	}

	/* An instruction whose operand is this value. */
	Instruction with_operand(Opcode opcode, unsigned number)
	{
		if (is_immediate(number))
			return {opcode, {}, 0, 0, 0, {constant_bits(nodes[number])}};
		return {opcode, {}, code_of(slot_of(number))};
	}

	/* How much is saved by taking this value as the accumulator and not as the operand. */
	unsigned holding_gain(unsigned number) const
	{
		if (is_immediate(number))
			return 0;
		return held == (int)number ? 2 : values[number].slot ? 1 : 3;
	}

	/* Readies the accumulator to be overwritten by a node's value, and gives back the slots
	 * that only the next instruction needs. */
	void arguments_use(unsigned number)
	{
		unsigned count = argument_count_of((function)nodes[number].function);
		for (unsigned k = 0; k < count; k++)
			values[argument(number, k)].uses_left--;
		held_release();
		for (unsigned k = 0; k < count; k++) {
			Value &used = values[argument(number, k)];
			bool is_kept = used.is_result && used.slot.first == used.packed.first;
			if (!used.uses_left && !is_kept)
				part_give_back(used.slot);
		}
		held = number;
	}

	/* An argument's slot that a loop may overwrite, item by item. */
	Part slot_inherit(unsigned number, unsigned from)
	{
		Value &used = values[from];
		unsigned own_uses = 0;
		for (unsigned k = 0; k < argument_count_of((function)nodes[number].function); k++)
			own_uses += argument(number, k) == from;
		if (used.uses_left > own_uses || used.is_result ||
		    held_bytes(dtype_of(from)) != held_bytes(dtype_of(number)))
			return {};
		return used.slot;
	}

	void loop_compute(unsigned number)
	{
		auto which = (function)nodes[number].function;
		unsigned a = argument(number, 0),
			 b = argument(number, argument_count_of(which) - 1);
		dtype type = dtype_of(number);
		Part a_slot = slot_of(a), b_slot = slot_of(b), out = slot_inherit(number, a);
		held_release();
		if (!out)
			out = slot_inherit(number, b);
		if (!out)
			out = part_take(held_bytes(type));
		arguments_use(number);
		Instruction instruction = {
			DO_LOOP, {nodes[a].dtype}, code_of(b_slot), code_of(a_slot)};
		instruction.loop = {code_of(out), (uint8_t)type, (uint8_t)which,
				    (uint8_t)(program.strip_items / program.lanes)};
		emit(instruction);
		held = NONE;
		std::fill_n(rows_taken + out.first, out.rows, true);
		values[number].slot = out;
		if (dtype_is_half(type) && which != FUNCTION_CAST) {
			hold(number);
			part_give_back(values[number].slot);
			emit_narrowing(type);
		}
	}

	void where_compute(unsigned number)
	{
		unsigned kept = argument(number, 1), other = argument(number, 2);
		Part conditions = slot_of(argument(number, 0));
		bool swaps = holding_gain(other) > holding_gain(kept);
		if (swaps)
			std::swap(kept, other);
		unsigned bytes = held_bytes(dtype_of(number));
		Instruction instruction = with_operand(bytes == 4   ? DO_CHOOSE_4
						       : bytes == 8 ? DO_CHOOSE_8
								    : DO_CHOOSE_16,
						       other);
		instruction.first = code_of(conditions);
		instruction.keeps_if = !swaps;
		hold(kept);
		arguments_use(number);
		emit(instruction);
	}

	void cast_compute(unsigned number)
	{
		dtype from = dtype_of(argument(number, 0)), to = dtype_of(number);
		dtype now = held_dtype_of(from), last = held_dtype_of(to);
		if (dtype_is_integer(last)) {
			last = dtype_bytes(last) == sizeof(uint64_t) ? DTYPE_INT64 : DTYPE_INT32;
			now = dtype_is_integer(now) && dtype_bytes(now) >= dtype_bytes(last)
				      ? (dtype_bytes(now) == sizeof(uint64_t) ? DTYPE_INT64
									      : DTYPE_INT32)
				      : now;
		}
		bool rounds_twice =
			dtype_is_half(to) && dtype_bytes(from) > 2 && from != DTYPE_FLOAT32;
		bool has_way = to == DTYPE_BOOL
				       ? !dtype_is_complex(from)
				       : !rounds_twice && (now == last || cast_next(now, last));
		if (!has_way)
			return loop_compute(number);
		hold(argument(number, 0));
		arguments_use(number);
		if (from == to)
			return;
		if (to == DTYPE_BOOL)
			return emit_on_constant(opcode_for(from, FUNCTION_NOT_EQUAL, false), 0);
		while (now != last) {
			dtype step = cast_next(now, last);
			emit_on_dtype(cast_opcode(now, step), to);
			now = step;
		}
		emit_narrowing(to);
	}

	void invert_compute(unsigned number)
	{
		dtype type = dtype_of(number);
		hold(argument(number, 0));
		arguments_use(number);
		emit_on_constant(opcode_for(type, FUNCTION_BITWISE_XOR, false),
				 integer_cast(UINT64_MAX, type));
	}

	void node_compute(unsigned number)
	{
		auto which = (function)nodes[number].function;
		if (which == FUNCTION_WHERE)
			return where_compute(number);
		if (which == FUNCTION_CAST)
			return cast_compute(number);
		if (which == FUNCTION_BITWISE_INVERT)
			return invert_compute(number);
		unsigned own = argument(number, 0);
		Instruction instruction = {opcode_for(dtype_of(own), which, false)};
		uint64_t inverse = which == FUNCTION_DIVIDE
					   ? exact_inverse_bits(nodes[argument(number, 1)])
					   : 0;
		if (inverse) {
			instruction.opcode = opcode_for(dtype_of(own), FUNCTION_MULTIPLY, false);
			instruction.constant = inverse;
		} else if (instruction.opcode == DO_LOOP) {
			return loop_compute(number);
		} else if (argument_count_of(which) == 2) {
			unsigned other = argument(number, 1);
			Opcode reversed = reversed_opcode_for(dtype_of(own), which);
			if (reversed != DO_LOOP && holding_gain(other) > holding_gain(own)) {
				std::swap(own, other);
				instruction.opcode = reversed;
			}
			instruction = with_operand(instruction.opcode, other);
		}
		instruction.rows = rows_for(held_bytes(dtype_of(own)));
		hold(own);
		arguments_use(number);
		emit(instruction);
		bool picks = which == FUNCTION_MINIMUM || which == FUNCTION_MAXIMUM;
		if (!picks)
			emit_narrowing(dtype_of(number));
	}

	void result_keep(unsigned number)
	{
		Value &result = values[number];
		dtype type = dtype_of(number);
		if (result.packed)
			return;
		if (dtype_bytes(type) == widest_bytes) {
			result.packed = slot_of(number);
			return;
		}
		hold(number);
		if (!result.uses_left)
			part_give_back(result.slot);
		/* The last instruction of a narrowing only extends the bits that are to be packed.
		 */
		bool has_extended = narrowed == next && narrowed_type == type && open_last() &&
				    !result.uses_left;
		if (has_extended && next[-1].first)
			next[-1].opcode = DO_NOTHING;
		else if (has_extended)
			next--;
		if (has_extended || dtype_is_half(type))
			held_release();
		if (!has_extended && dtype_is_half(type))
			emit_on_dtype(DO_NARROW_HALF, type);
		narrowed = nullptr;
		result.packed = part_take(dtype_bytes(type));
		emit_packing(true, number);
	}
};

/* Turns strides for each axis into terms, of which axes that carry on their inner ones need none.
 * Returns where the next view's terms go. */
PlaceTerm *view_make(const evaluation &evaluation, unsigned number, dtype type, bool is_index,
		     PlaceTerm *terms, View *ret_view)
{
	auto given = reinterpret_cast<const uint64_t *>(evaluation_view(&evaluation, number));
	const uint64_t *lengths = evaluation_lengths(&evaluation), *strides = given + 1;
	uint64_t item_bytes = dtype_bytes(type), items = 1;
	uint64_t break_bits = CHUNK_BYTES, address_bits = given[0];
	View view = {given[0], strides[evaluation.ndim - 1]};
	for (unsigned axis = evaluation.ndim - 1; axis > 0; axis--) {
		items *= lengths[axis];
		uint64_t leap = strides[axis - 1] - strides[axis] * lengths[axis];
		if (items == 1)
			view.stride += leap;
		if (!leap || items <= 1)
			continue;
		terms[view.term_count++] = {Divisor<uint64_t>::of(items), leap};
		break_bits |= items * item_bytes;
		address_bits |= leap;
	}
	view.unit_log2 = view.item_log2 = log2_up(item_bytes);
	if (is_index) {
		view.kind = View::INDEX;
	} else if (view.stride == item_bytes) {
		view.unit_log2 = __builtin_ctzll(break_bits | address_bits);
		view.is_packed = !view.term_count && 1U << view.unit_log2 == CHUNK_BYTES;
	} else if (!view.stride && item_bytes < CHUNK_BYTES && number < evaluation.source_count) {
		view.kind = View::REPEATING;
		view.unit_log2 = __builtin_ctzll(break_bits);
	}
	*ret_view = view;
	return terms + view.term_count;
}

/* The targets are those of the last results. */
unsigned target_result(const evaluation &evaluation, unsigned target)
{
	return evaluation.result_count - evaluation.target_count + target;
}

/* Returns the bytes of the program so far. */
unsigned views_make(const evaluation &evaluation, char *program, View *views)
{
	unsigned view_count = evaluation.source_count + evaluation.target_count;
	const node *viewed[MAX_SOURCES + MAX_OUTPUTS], *nodes = evaluation_nodes(&evaluation);
	for (unsigned i = 0; i < evaluation.instruction_count; i++)
		if (node_is_source(nodes[i]))
			viewed[nodes[i].source] = &nodes[i];
	for (unsigned i = 0; i < evaluation.target_count; i++)
		viewed[evaluation.source_count + i] =
			evaluation_result(&evaluation, target_result(evaluation, i));

	auto terms = reinterpret_cast<PlaceTerm *>(views + view_count);
	for (unsigned i = 0; i < view_count; i++) {
		bool is_index =
			i < evaluation.source_count && viewed[i]->function != FUNCTION_INPUT;
		unsigned terms_at = reinterpret_cast<char *>(terms) - program;
		terms = view_make(evaluation, i, (dtype)viewed[i]->dtype, is_index, terms,
				  &views[i]);
		views[i].terms_at = terms_at;
	}
	return reinterpret_cast<char *>(terms) - program;
}

__global__ void program_place(const __grid_constant__ ProgramParameter piece, uint4 *chunks)
{
	if (threadIdx.x < piece.chunk_count)
		chunks[threadIdx.x] = piece.chunks[threadIdx.x];
}

} // namespace

Translation::Translation(const evaluation &evaluation, unsigned most_area_bytes)
{
	unsigned widest_bytes = sizeof(uint32_t);
	for (unsigned i = 0; i < evaluation.instruction_count; i++)
		widest_bytes = std::max(widest_bytes,
					dtype_bytes((dtype)evaluation_nodes(&evaluation)[i].dtype));
	auto views = reinterpret_cast<View *>(bytes + sizeof header);
	header = {};
	header.source_count = evaluation.source_count;
	header.target_count = evaluation.target_count;
	header.has_long_count = evaluation.count > UINT32_MAX;
	header.code_at = round_up(views_make(evaluation, bytes, views), sizeof(Instruction));
	for (header.strip_items = MAX_RUNS * ROW_BYTES / widest_bytes;; header.strip_items /= 2) {
		Coder(evaluation, header, views, widest_bytes).run();
		bool idles_lanes_next = header.strip_items * widest_bytes <= ROW_BYTES;
		if (header.area_bytes <= most_area_bytes ||
		    (idles_lanes_next && header.area_bytes <= LEAST_AREA_BYTES))
			break;
		assert(header.lanes > 1);
	}
	for (unsigned i = 0; i < evaluation.target_count; i++)
		views[evaluation.source_count + i].at =
			header.results_at[target_result(evaluation, i)];
}

/* A copy from the host's ordinary memory could wait for other jobs' transfers, so a long program
 * goes in the parameters of several launches. */
cudaError_t Translation::deliver(void *scratch, cudaStream_t stream,
				 ProgramParameter *ret_parameter) const
{
	bool is_long = header.bytes > MAX_PASSED_BYTES;
	ret_parameter->in_scratch = is_long ? static_cast<const Program *>(scratch) : nullptr;
	for (unsigned at = 0; at < header.bytes; at += MAX_PASSED_BYTES) {
		unsigned piece_bytes = std::min(header.bytes - at, MAX_PASSED_BYTES);
		ret_parameter->chunk_count = piece_bytes / CHUNK_BYTES;
		memcpy(ret_parameter->chunks, bytes + at, piece_bytes);
		if (is_long)
			program_place<<<1, MAX_PASSED_BYTES / CHUNK_BYTES, 0, stream>>>(
				*ret_parameter, static_cast<uint4 *>(scratch) + at / CHUNK_BYTES);
	}
	return is_long ? cudaGetLastError() : cudaSuccess;
}

/* Neither the area nor an address changes a program's length. */
uint64_t program_scratch_bytes(const evaluation &evaluation)
{
	unsigned most_bytes = most_program_bytes(
		evaluation.instruction_count, evaluation.result_count,
		evaluation.source_count + evaluation.target_count, evaluation.ndim);
	if (most_bytes <= MAX_PASSED_BYTES ||
	    Translation(evaluation, MOST_AREA_BYTES).program().bytes <= MAX_PASSED_BYTES)
		return 0;
	return most_bytes;
}
