/* The arithmetic of large scans. A kernel is compiled for each size and kind of result, and chooses
 * its operator at run time, outside its loops. So ten of them serve every dtype and operator. */
#pragma once

#include <type_traits>

#include "cuda/scan/partial_sum.cuh"

extern "C" {
#include "daemon/items/fold.h"
}

/* Unlike float2 and double2, it asks for no more alignment than its parts. */
template <typename Real>
struct ComplexSum {
	Real x, y;
};

template <typename Number>
constexpr bool IS_COMPLEX = std::is_class_v<Number>;

/* Integers need no more: with some of their bits flipped, any minimum or maximum is the greatest of
 * unsigned numbers, and an `and` is an `or`. */
enum Rule {
	RULE_ADD,
	RULE_MULTIPLY,
	RULE_EXTREME,
	RULE_OR,
	RULE_XOR
};

/* 1 - 0i stands for no factor at all. A real product with 1 would make a NaN of an infinity. */
__device__ inline bool is_skipped(ComplexSum<double> factor)
{
	return factor.x == 1 && __double_as_longlong(factor.y) == INT64_MIN;
}

__device__ inline ComplexSum<double> complex_product(ComplexSum<double> a, ComplexSum<double> b)
{
	if (is_skipped(a) || is_skipped(b))
		return is_skipped(a) ? b : a;
	return {rounded_product(a.x, b.x) - rounded_product(a.y, b.y),
		rounded_product(a.x, b.y) + rounded_product(a.y, b.x)};
}

/* As number_extreme, in the numbers' own precision. */
template <typename Sum>
__device__ Sum extreme_of(bool least, Sum a, Sum b)
{
	if constexpr (IS_COMPLEX<Sum>) {
		bool less = a.x < b.x || (a.x == b.x && a.y < b.y);
		bool keeps_a =
			isnan(a.x) || isnan(a.y) || (!isnan(b.x) && !isnan(b.y) && less == least);
		return {keeps_a ? a.x : b.x, keeps_a ? a.y : b.y};
	} else if constexpr (std::is_floating_point_v<Sum>) {
		return isnan(a) || (!isnan(b) && (a < b) == least) ? a : b;
	} else {
		return a < b ? b : a;
	}
}

/* An arithmetic whose rule is known to the compiler. */
template <typename Math, Rule RULE>
struct Operator {
	using Sum = typename Math::Sum;
	/* A large float swallows small ones that are added to it one by one. */
	static constexpr bool SWALLOWS = !Math::IS_INTEGER && RULE == RULE_ADD;
	static constexpr bool FLIPS = RULE != RULE_ADD && RULE != RULE_MULTIPLY;
	const Math &math;

	__device__ Sum operator()(Sum a, Sum b) const
	{
		if constexpr (RULE == RULE_EXTREME)
			return extreme_of(math.least, a, b);
		else if constexpr (RULE == RULE_ADD && IS_COMPLEX<Sum>)
			return {a.x + b.x, a.y + b.y};
		else if constexpr (RULE == RULE_ADD)
			return a + b;
		else if constexpr (IS_COMPLEX<Sum>)
			return complex_product(a, b);
		else if constexpr (RULE == RULE_MULTIPLY)
			return a * b;
		else
			return RULE == RULE_OR ? a | b : a ^ b;
	}

	template <bool HAS_HEADS>
	__device__ auto operator()(PartialSum<Sum, HAS_HEADS> a, PartialSum<Sum, HAS_HEADS> b) const
	{
		return PartialSum<Sum, HAS_HEADS>{b.begins_anew() ? b.sum : (*this)(a.sum, b.sum),
						  a.begins_anew() || b.begins_anew()};
	}

	__device__ Sum with_item(Sum sum, typename Math::Item item) const
	{
		return (*this)(sum, math.template sum_of<FLIPS>(item));
	}
};

/* `Item` is a result as it lies in memory, and `Sum` is what is combined, under any operator. */
template <typename ItemType, typename SumType>
struct Arithmetic {
	using Item = ItemType;
	using Sum = SumType;
	static constexpr bool IS_INTEGER = std::is_integral_v<Sum>;
	/* Products in single precision are taken in double, where a partial one seldom overflows.
	 */
	static constexpr bool ONLY_MULTIPLIES = !IS_INTEGER && sizeof(Sum) > sizeof(Item);
	static constexpr bool NEVER_MULTIPLIES =
		std::is_same_v<Sum, float> || std::is_same_v<Sum, ComplexSum<float>>;

	Rule rule;
	bool least;       /* of floats */
	uint8_t top_byte; /* 1 for bool, of which any byte but 0 is true */
	uint64_t flipped_bits;
	Sum nothing;  /* changes no bit of what it is combined with */
	Sum identity; /* begins an exclusive scan */

	template <bool FLIPS = true>
	__device__ Sum sum_of(Item item) const
	{
		if constexpr (IS_COMPLEX<Item>)
			return {item.x, item.y};
		else if constexpr (!IS_INTEGER || !FLIPS)
			return item;
		else if constexpr (sizeof(Item) == 1)
			return min((Sum)item, (Sum)top_byte) ^ (Sum)flipped_bits;
		else
			return item ^ (Sum)flipped_bits;
	}

	template <bool FLIPS = true>
	__device__ Item item_of(Sum sum) const
	{
		if constexpr (IS_COMPLEX<Item>)
			return {(decltype(Item::x))sum.x, (decltype(Item::x))sum.y};
		else if constexpr (IS_INTEGER && FLIPS)
			return sum ^ (Sum)flipped_bits;
		else
			return sum;
	}

	/* Calls `use` with the Operator of the rule. */
	template <typename Use>
	__device__ void with_operator(Use use) const
	{
		if constexpr (!ONLY_MULTIPLIES)
			if (rule == RULE_ADD)
				return use(Operator<Arithmetic, RULE_ADD>{*this});
		if constexpr (!NEVER_MULTIPLIES)
			if (ONLY_MULTIPLIES || rule == RULE_MULTIPLY)
				return use(Operator<Arithmetic, RULE_MULTIPLY>{*this});
		if constexpr (IS_INTEGER) {
			if (rule == RULE_OR)
				return use(Operator<Arithmetic, RULE_OR>{*this});
			if (rule == RULE_XOR)
				return use(Operator<Arithmetic, RULE_XOR>{*this});
		}
		if constexpr (!ONLY_MULTIPLIES)
			use(Operator<Arithmetic, RULE_EXTREME>{*this});
	}
};

/* The results along one thread's run of items. */
template <typename Op>
struct Running {
	using Sum = typename Op::Sum;

	Op op;
	bool exclusive;
	Sum start_at_heads;
	/* These stay apart if the operator swallows. Otherwise `since` includes the other two. */
	Sum start, before, since = Op::SWALLOWS ? op.math.nothing : op(start, before);

	template <typename Item>
	__device__ Item next(Item item, bool is_head)
	{
		if (is_head) {
			start = start_at_heads;
			before = op.math.nothing;
			since = Op::SWALLOWS ? op.math.nothing : start;
		}
		Sum through = op.with_item(since, item), own = exclusive ? since : through;
		since = through;
		return op.math.template item_of<Op::FLIPS>(Op::SWALLOWS ? op(start, op(before, own))
									: own);
	}
};

inline Rule rule_of(scan_op op, dtype dtype)
{
	if (dtype == DTYPE_BOOL)
		return op == SCAN_XOR ? RULE_XOR : RULE_OR;
	switch (op) {
	case SCAN_SUM:
		return RULE_ADD;
	case SCAN_PROD:
		return RULE_MULTIPLY;
	case SCAN_MIN:
	case SCAN_MAX:
		return RULE_EXTREME;
	default:
		return op == SCAN_XOR ? RULE_XOR : RULE_OR;
	}
}

template <typename Item, typename Sum>
Arithmetic<Item, Sum> arithmetic_of(scan_op op, dtype dtype)
{
	Arithmetic<Item, Sum> math = {rule_of(op, dtype), op == SCAN_MIN};
	value identity = value_identity(op, dtype);
	if constexpr (math.IS_INTEGER) {
		math.top_byte = dtype == DTYPE_BOOL ? 1 : UINT8_MAX;
		math.nothing = math.identity = math.rule == RULE_MULTIPLY;
		math.flipped_bits = (Item)identity.integer ^ math.identity;
	} else if constexpr (IS_COMPLEX<Sum>) {
		using Real = decltype(Sum::x);
		math.identity = {(Real)identity.number.real, (Real)identity.number.imaginary};
		math.nothing = op == SCAN_SUM    ? Sum{-0.0, -0.0}
			       : op == SCAN_PROD ? Sum{1, -0.0}
						 : math.identity;
	} else {
		math.identity = identity.number.real;
		math.nothing = op == SCAN_SUM ? -0.0 : math.identity;
	}
	return math;
}

/* Calls `use` with the arithmetic of this scan. */
template <typename Use>
cudaError_t with_arithmetic(const fold_step &fold, Use use)
{
	scan_op op = fold.op;
	dtype dtype = fold.out_dtype;
	switch (dtype) {
	case DTYPE_FLOAT32:
		return op == SCAN_PROD ? use(arithmetic_of<float, double>(op, dtype))
				       : use(arithmetic_of<float, float>(op, dtype));
	case DTYPE_FLOAT64:
		return use(arithmetic_of<double, double>(op, dtype));
	case DTYPE_COMPLEX64:
		return op == SCAN_PROD ? use(arithmetic_of<float2, ComplexSum<double>>(op, dtype))
				       : use(arithmetic_of<float2, ComplexSum<float>>(op, dtype));
	case DTYPE_COMPLEX128:
		return use(arithmetic_of<double2, ComplexSum<double>>(op, dtype));
	default:
		return with_unsigned(dtype_bytes(dtype), [&](auto item) {
			using Sum = std::conditional_t<sizeof item == 8, uint64_t, uint32_t>;
			return use(arithmetic_of<decltype(item), Sum>(op, dtype));
		});
	}
}
