/* Sizes that the fuzzers' build shrinks, so that a short file crosses the edges of every buffer and
 * ASan sees a step past one. */
#pragma once

#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
#define SMALL_IF_FUZZING(bytes, small_bytes) ((uint64_t)(small_bytes))
#else
#define SMALL_IF_FUZZING(bytes, small_bytes) (bytes)
#endif
