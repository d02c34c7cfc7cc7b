/* The terms of any scan in a batch, which know whether they begin a segment, and how two are
 * combined. */
#pragma once

#include "cuda/runtime/steps.cuh"

extern "C" {
#include "daemon/items/fold.h"
}

/* Only the part of a value that its kind uses. */
template <value_kind KIND>
struct Term {
	uint64_t words[KIND == VALUE_COMPLEX ? 2 : 1];
	uint64_t head;

	static constexpr size_t FIELD_BYTES = sizeof words + sizeof head;

	__device__ static Term of(const value &whole, bool head)
	{
		Term term;
		term.words[0] = KIND == VALUE_INTEGER ? whole.integer
						      : __double_as_longlong(whole.number.real);
		if constexpr (KIND == VALUE_COMPLEX)
			term.words[1] = __double_as_longlong(whole.number.imaginary);
		term.head = head;
		return term;
	}

	__device__ value whole() const
	{
		value result = {words[0], {__longlong_as_double(words[0]), 0}};
		if constexpr (KIND == VALUE_COMPLEX)
			result.number.imaginary = __longlong_as_double(words[1]);
		return result;
	}
};

template <value_kind KIND>
__device__ Term<KIND> term_load(const fold_step &fold, const void *in, uint64_t j)
{
	bool head;
	value term = fold_term(&fold, in, KIND, j, &head);
	return Term<KIND>::of(term, head);
}

template <value_kind KIND>
struct Combine {
	scan_op op;
	dtype out_dtype;

	__device__ Term<KIND> operator()(const Term<KIND> &a, const Term<KIND> &b) const
	{
		return b.head ? b
			      : Term<KIND>::of(
					value_combine(op, out_dtype, KIND, a.whole(), b.whole()),
					a.head);
	}
};
