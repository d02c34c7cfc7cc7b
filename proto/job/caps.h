/* Limits of the protocol itself. The daemon's configurable limits come in its hello. */
#pragma once

#include "proto/base/base.h"

#define PROTOCOL_VERSION 4

/* The inline data of one request, and of one reply. */
#define MAX_INLINE_BYTES (4 * MIB)
#define MESSAGE_OVERHEAD_BYTES (256 * KIB)
#define MAX_MESSAGE_BYTES (MAX_INLINE_BYTES + MESSAGE_OVERHEAD_BYTES)

/* Decoding takes 24 bytes for each value, however few it took on the wire. */
#define MAX_MESSAGE_VALUES 262144
#define MAX_MESSAGE_DEPTH 16

#define MAX_DIMS 32
#define MAX_FFT_AXES 3
#define MAX_MORE_KEYS 7
#define MAX_CHAIN_STEPS 1024
#define MAX_NAME_BYTES 255

/* Of an expression. */
#define MAX_INSTRUCTIONS 256
#define MAX_INPUTS 16
#define MAX_OUTPUTS 8

/* Greater numbers stand for temporaries and names where requests are ordered. */
#define MAX_ID (((uint64_t)1 << 62) - 1)

/* Beyond any machine, and small enough that sums of a few sizes cannot overflow. */
#define MAX_OPERAND_BYTES ((uint64_t)1 << 52)

/* Overlapping frames, and intervals moved onto each other, take time that no memory limit bounds.
 */
#define MAX_FRAMED_SAMPLES ((uint64_t)1 << 36)
#define MAX_MOVED_ITEMS ((uint64_t)1 << 37)
/* So does broadcasting. This counts a request's items times their instructions. */
#define MAX_EVALUATIONS ((uint64_t)1 << 44)
/* Fewer for the segments of a reduce, whose work is not cut and so cannot be cancelled. */
#define MAX_SEGMENTED_EVALUATIONS ((uint64_t)1 << 39)
