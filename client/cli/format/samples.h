/* What a name, metadata or a decoder says about items that have no header of their own. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct samples {
	uint32_t dtype; /* 0 if nothing is known */
	bool iq;        /* each sample is an I, Q pair of `dtype` */
	bool big_endian;
	uint32_t channel_count; /* of a recording; 0 for a plain array */
	double rate;
	uint64_t header_bytes, trailing_bytes; /* which are not samples */
};
