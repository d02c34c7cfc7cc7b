/* Programs: evaluations in the form that the GPU's interpreter runs.
 *
 * A warp evaluates a strip of consecutive items at a time, in an area of shared memory that is its
 * own. A kernel that evaluates an expression is launched like this:
 *
 *     Translation translation(*step.evaluation, most_area_bytes);
 *     ProgramParameter parameter;
 *     cudaError_t status = translation.deliver(scratch, stream, &parameter);
 *     kernel<<<blocks, threads, areas * translation.program().area_bytes, stream>>>(parameter);
 *
 * interpreter.cuh has the kernel's side. */
#pragma once

#include "cuda/runtime/divisor.cuh"

/* A strip has this many items if no value is wider than 4 bytes, half as many with 8 bytes, and a
 * quarter with 16. It has fewer still if its values would not fit the area. */
constexpr unsigned MAX_STRIP_ITEMS = 512;

/* Every evaluation fits an area of the first size, and none is given more than the second. A strip
 * of full length takes 2 KiB for each of its widest inputs, and for each value that must wait. */
constexpr unsigned LEAST_AREA_BYTES = 5 * KIB, MOST_AREA_BYTES = 32 * KIB;

/* Adds the stride to a place once for each whole `items` that come before an item. */
struct PlaceTerm {
	Divisor<uint64_t> items;
	uint64_t stride;
};

/* An item's place is the origin, plus the stride times its number, plus what the terms add. The sum
 * wraps, so a stride may stand for a negative one. */
struct alignas(CHUNK_BYTES) View {
	uint64_t origin, stride;
	uint16_t terms_at; /* bytes from the program's start */
	uint16_t at;       /* bytes from the area's start, where the strip's items lie packed */
	uint8_t term_count;
	uint8_t item_log2;
	/* Aligned groups of items with this many bytes lie together, and are moved as one. */
	uint8_t unit_log2;
	enum : uint8_t {
		PLAIN,
		REPEATING, /* such a group is instead one item, over and over */
		INDEX      /* its items are the places themselves */
	} kind;
	bool is_packed; /* all its items lie in a row, from an address that is a multiple of 16 */
};

/* Followed by the views of the sources and the targets, their terms, and the instructions. */
struct alignas(CHUNK_BYTES) Program {
	uint32_t bytes;       /* of all that */
	uint32_t area_bytes;  /* a multiple of 16 */
	uint16_t strip_items; /* a power of two */
	uint16_t code_at;     /* bytes from the start */
	uint8_t source_count, target_count;
	uint8_t lanes;       /* that run the instructions */
	bool is_plain;       /* every result is a source, so there is nothing to run */
	bool has_long_count; /* an item's number may need more than 32 bits */
	/* Bytes from the area's start, where each result lies packed in its own dtype. These are
	 * multiples of 16. A bool is true if it is not 0. */
	uint16_t results_at[MAX_RESULTS];

	template <typename Part>
	__host__ __device__ const Part *part(unsigned at) const
	{
		return reinterpret_cast<const Part *>(reinterpret_cast<const char *>(this) + at);
	}
	__host__ __device__ const View *views() const
	{
		return part<View>(sizeof *this);
	}
};

constexpr unsigned MAX_PROGRAM_BYTES = 60 * KIB, MAX_PASSED_BYTES = 2 * KIB;

/* For a kernel's __grid_constant__ parameter. */
struct ProgramParameter {
	const Program *in_scratch; /* or NULL, if the program is short enough to lie here */
	uint32_t chunk_count;
	uint4 chunks[MAX_PASSED_BYTES / CHUNK_BYTES];
};

/* The scratch that Translation::deliver needs, which is 0 for all but very long programs. */
uint64_t program_scratch_bytes(const evaluation &evaluation);

/* Makes a program on the host, in a few microseconds. */
class Translation
{
      public:
	/* Strips are as long as `most_area_bytes` allows. The area may be larger only if that is
	 * below LEAST_AREA_BYTES. */
	Translation(const evaluation &evaluation, unsigned most_area_bytes);

	const Program &program() const
	{
		return header;
	}
	/* For the stream's later kernels. */
	cudaError_t deliver(void *scratch, cudaStream_t stream,
			    ProgramParameter *ret_parameter) const;

      private:
	union {
		Program header;
		char bytes[MAX_PROGRAM_BYTES];
	};
};
