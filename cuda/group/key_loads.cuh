/* Loads several keys of one column at once. */
#pragma once

#include "cuda/runtime/columns.cuh"

extern "C" {
#include "daemon/items/keys.h"
}

struct KeyColumns : key_columns {
	unsigned columns = 0;
	key_rule rules[1 + MAX_MORE_KEYS];

	explicit KeyColumns(const key_columns &keys) : key_columns(keys)
	{
		for (; keys_have_column(&keys, columns); columns++)
			rules[columns] = key_rule_for((dtype)dtypes[columns], false);
	}

	/* As key_load, from position(k) for key k, counted from `first`. */
	template <unsigned COUNT, typename Position>
	__device__ __forceinline__ void load(unsigned number, uint64_t first, Position position,
					     uint64_t (&ret_keys)[COUNT]) const
	{
		const key_rule &rule = rules[number];
		column whole = {items[number], key_dtype(this, number), count};
		column_load_each(column_part(whole, first, 0), position, ret_keys);
		uint64_t flip = rule.is_signed ? rule.sign_bit : 0;
#pragma unroll
		for (uint64_t &key : ret_keys)
			key = (key ^ flip) & rule.all_bits;
		if (!rule.infinity)
			return;
#pragma unroll
		for (uint64_t &key : ret_keys)
			key = key_of(key, &rule);
	}
};
