/* Chooses the box of a strided copy, and lays out its image. This all runs on the host. */
#include <algorithm>

#include "cuda/move/box_plan.cuh"

namespace
{

/* Every GPU gives a block this much without being asked. */
constexpr unsigned MAX_SHARED_BYTES = 47 * KIB;

/* The lengths of output lines to try. The first suits most copies, and is the only one for those
 * that are too short to repay the search, which takes some microseconds. */
constexpr unsigned WANTED_LINE_BYTES[] = {288, 160, 224, 544, 1056};
constexpr uint64_t LEAST_SEARCHED_BYTES = 32 * MIB;

/* Along the output's lines, longer boxes than this have too few ends for those to matter. */
constexpr unsigned MOST_OVERLAPPING_BYTES = 4 * KIB;

struct Axis : walk_axis {
	unsigned in_box, step; /* the box's length, and how far apart boxes begin */
	int pitch;             /* the stride in the image */
};

struct Box {
	unsigned ndim, item_bytes;
	Axis axes[MAX_DIMS];        /* from the output's innermost */
	uint8_t by_input[MAX_DIMS]; /* their numbers from the input's innermost */
	unsigned line_ndim;         /* how many of the first axes make up an output line */
	bool lines_are_aligned;

	/* The outermost axis of an output line, which is the only one that boxes may divide. */
	const Axis &line_axis() const
	{
		return axes[line_ndim - 1];
	}

	/* The image is followed by an OwnPart for each output line. */
	unsigned table_bytes() const
	{
		unsigned bytes = sizeof(OwnPart);
		for (unsigned i = line_ndim; i < ndim; i++)
			bytes *= axes[i].in_box;
		return bytes;
	}

	/* Whether an output line that holds all of this axis runs on into the next. */
	bool runs_on(unsigned axis) const
	{
		return axis + 1 < ndim &&
		       axes[axis + 1].out_stride ==
			       axes[axis].out_stride * (int64_t)axes[axis].length;
	}
};

void box_init(Box *box, const walk &walk)
{
	box->ndim = walk.ndim;
	box->item_bytes = walk.item_bytes;
	for (unsigned i = 0; i < walk.ndim; i++) {
		box->axes[i] = {walk.axes[walk.ndim - 1 - i]};
		box->by_input[i] = i;
	}
	/* Axes that are broadcast come last. */
	auto rank = [&](unsigned i) { return (uint64_t)llabs(box->axes[i].in_stride) - 1; };
	std::sort(box->by_input, box->by_input + walk.ndim,
		  [&](unsigned a, unsigned b) { return rank(a) < rank(b); });
}

/* Makes the output's lines long enough, and then the input's as long as `most_items` allows. */
void lengths_choose(Box *box, unsigned line_bytes, unsigned most_items)
{
	for (unsigned i = 0; i < box->ndim; i++)
		box->axes[i].in_box = 1;
	unsigned items = 1;
	for (unsigned i = 0;; i++) {
		Axis &axis = box->axes[i];
		unsigned wanted = divide_up(line_bytes, axis.out_stride);
		axis.in_box = axis.length <= wanted * 3 / 2 ? axis.length : wanted;
		items *= axis.in_box;
		if (axis.length >= wanted || !box->runs_on(i))
			break;
	}
	for (unsigned i = 0; i < box->ndim; i++) {
		Axis &axis = box->axes[box->by_input[i]];
		unsigned others = items / axis.in_box;
		axis.in_box = min_u64(axis.length, max_u64(axis.in_box, most_items / others));
		items = others * axis.in_box;
		if (axis.in_box < axis.length)
			break;
	}
}

/* Shrinks the box so that about a whole number of them cover the axis. */
void step_choose(Axis *axis, unsigned overlap, unsigned multiple)
{
	axis->step = axis->in_box;
	if (axis->in_box == axis->length)
		return;
	uint64_t length = axis->length - overlap;
	uint64_t boxes = divide_up(length, (axis->in_box - overlap) / multiple * multiple);
	axis->step = divide_up(divide_up(length, boxes), multiple) * multiple;
	axis->in_box = axis->step + overlap;
}

void steps_choose(Box *box, const char *out)
{
	unsigned last = 0;
	while (box->axes[last].in_box == box->axes[last].length && box->runs_on(last) &&
	       box->axes[last + 1].in_box > 1)
		last++;
	box->line_ndim = last + 1;
	for (unsigned i = 0; i < last; i++)
		box->axes[i].step = box->axes[i].in_box;
	uint64_t start_bits = (uintptr_t)out;
	for (unsigned i = box->line_ndim; i < box->ndim; i++) {
		start_bits |= box->axes[i].out_stride;
		step_choose(&box->axes[i], 0, 1);
	}

	Axis &axis = box->axes[last];
	uint64_t bits = axis.out_stride | SECTOR_BYTES;
	unsigned multiple = SECTOR_BYTES / (bits & -bits),
		 overlap = divide_up(SECTOR_BYTES, axis.out_stride);
	box->lines_are_aligned = start_bits % SECTOR_BYTES == 0 &&
				 (axis.in_box == axis.length || axis.in_box >= 4 * multiple);
	bool overlaps = axis.in_box >= 4 * overlap &&
			axis.in_box * axis.out_stride <= MOST_OVERLAPPING_BYTES;
	if (box->lines_are_aligned)
		step_choose(&axis, 0, multiple);
	else
		step_choose(&axis, overlaps ? overlap : 0, 1);
}

/* Leaves `padding` or a little more between the output's lines. Returns the image's bytes. */
unsigned pitches_choose(Box *box, unsigned padding)
{
	unsigned bytes = box->item_bytes;
	for (unsigned i = 0; i < box->ndim; i++) {
		Axis &axis = box->axes[i];
		axis.pitch = bytes + (uint64_t)(axis.out_stride - bytes) % CHUNK_BYTES;
		if (i >= box->line_ndim && axis.in_box > 1) {
			axis.pitch += padding;
			padding = 0;
		}
		bytes += (axis.in_box - 1) * axis.pitch;
	}
	return round_up(bytes + CHUNK_BYTES, ALL_BANKS_BYTES);
}

void lines_init(BoxLines *lines)
{
	lines->count = 1;
	lines->outer_stride = {0, 0};
	lines->inner_ndim = 0;
}

void lines_extend(BoxLines *lines, unsigned length, BoxPlace stride)
{
	if (length == 1)
		return;
	if (lines->count > 1)
		lines->strides[lines->inner_ndim++] = lines->outer_stride;
	lines->lengths[lines->inner_ndim] = Divisor<uint32_t>::of(length);
	lines->outer_stride = stride;
	lines->count *= length;
}

/* Gives a slab as much of the next axis as it has threads for, and returns how much that is. */
unsigned slab_extend(BoxReading *reading, unsigned item_bytes, unsigned length, BoxPlace stride,
		     unsigned *line_bytes)
{
	constexpr unsigned WORD = sizeof(uint32_t), WORDS = BLOCK_THREADS - BLOCK_WARPS + 1;
	bool packs = item_bytes < WORD;
	bool joins_line = packs && reading->lines.count == 1 && stride.offset >= *line_bytes &&
			  stride.offset <= *line_bytes + 2 * WORD;
	unsigned room = joins_line ? ((WORDS - 1) * WORD - *line_bytes) / stride.offset + 1
				   : (packs ? WORDS : BLOCK_THREADS) /
					     (reading->lines.count * reading->line_words.value);
	unsigned taken = divide_up(length, divide_up(length, room));
	if (!joins_line) {
		lines_extend(&reading->lines, taken, stride);
		return taken;
	}
	reading->axes[reading->ndim++] = {Divisor<uint32_t>::of(stride.offset), taken, stride.slot};
	*line_bytes += (taken - 1) * stride.offset;
	reading->line_words = Divisor<uint32_t>::of(divide_up(*line_bytes, WORD) + 1);
	return taken;
}

/* Repeats the slabs along an axis of which each holds `in_slab` items. */
bool slabs_repeat(BoxReading *reading, unsigned length, unsigned in_slab, BoxPlace stride,
		  unsigned most)
{
	unsigned before = reading->slabs;
	if (before * divide_up(length, in_slab) > most)
		return false;
	for (unsigned start = in_slab; start < length; start += in_slab)
		for (unsigned k = 0; k < before; k++) {
			int index = min_u64(start, length - in_slab);
			reading->jumps[reading->slabs++] = {
				reading->jumps[k].offset + index * stride.offset,
				reading->jumps[k].slot + index * stride.slot};
		}
	reading->unmoved_slabs = before * (length / in_slab);
	return true;
}

/* The input is read upwards, whatever the signs of its strides. Returns false if the box has too
 * many slabs. */
bool reading_find(const Box &box, BoxReading *reading)
{
	lines_init(&reading->lines);
	reading->line_words = Divisor<uint32_t>::of(box.item_bytes < sizeof(uint32_t) ? 2 : 1);
	reading->ndim = 0;
	reading->slabs = 1;
	BoxPlace &lowest = reading->jumps[0] = {0, 0};
	for (unsigned i = 0; i < box.ndim; i++)
		if (const Axis &axis = box.axes[i]; axis.in_stride < 0) {
			lowest.offset += (axis.in_box - 1) * axis.in_stride;
			lowest.slot += (axis.in_box - 1) * axis.pitch;
		}

	/* The axis that slabs divide is repeated last, which puts the moved slabs last. */
	unsigned line_bytes = box.item_bytes, most = most_jumps(box.item_bytes);
	unsigned divided_length = 1, in_slab = 1;
	BoxPlace divided_stride = {0, 0};
	for (unsigned i = 0; i < box.ndim; i++) {
		const Axis &axis = box.axes[box.by_input[i]];
		BoxPlace stride = {llabs(axis.in_stride),
				   axis.in_stride < 0 ? -axis.pitch : axis.pitch};
		if (axis.in_box == 1)
			continue;
		if (in_slab == divided_length) {
			in_slab = slab_extend(reading, box.item_bytes, axis.in_box, stride,
					      &line_bytes);
			divided_length = axis.in_box;
			divided_stride = stride;
		} else if (!slabs_repeat(reading, axis.in_box, 1, stride, most)) {
			return false;
		}
	}
	if (!slabs_repeat(reading, divided_length, in_slab, divided_stride, most))
		return false;
	std::fill(reading->jumps + reading->slabs, reading->jumps + most, lowest);
	for (unsigned k = 0; k < most; k++)
		reading->skew_bits[k] = (uint64_t)reading->jumps[k].offset % sizeof(uint32_t) * 8;
	return true;
}

/* Finds about the largest box that a block has the registers and the shared memory for. */
bool box_fit(Box *box, unsigned line_bytes, const char *out, BoxReading *reading)
{
	unsigned most_items = THREAD_BYTES * BLOCK_THREADS / box->item_bytes;
	for (unsigned items = most_items; items >= most_items / 5; items -= items / 24) {
		lengths_choose(box, line_bytes, items);
		steps_choose(box, out);
		if (pitches_choose(box, 0) + box->table_bytes() <= MAX_SHARED_BYTES &&
		    reading_find(*box, reading))
			return true;
	}
	return false;
}

/* Leaves out the warps that a slab has no words for. */
unsigned threads_for(const BoxReading &reading, unsigned item_bytes)
{
	unsigned spare = item_bytes < sizeof(uint32_t),
		 words = reading.lines.count * reading.line_words.value;
	return divide_up(words - spare, WARP_THREADS - spare) * WARP_THREADS;
}

/* The bytes of a box that lie together in the input. */
unsigned input_line_bytes(const Box &box)
{
	unsigned bytes = box.item_bytes;
	for (unsigned i = 0; i < box.ndim; i++) {
		const Axis &axis = box.axes[box.by_input[i]];
		if (llabs(axis.in_stride) > bytes + SECTOR_BYTES)
			break;
		bytes += (axis.in_box - 1) * llabs(axis.in_stride);
	}
	return bytes;
}

/* A guess at the time for each byte, to compare boxes by. Its parts are the threads' work, which
 * counts most for small items, the reading, and the ends of the output's lines. The weights were
 * fitted to the times of 47 kinds of copy, in every item size and at each wanted length (H200). */
double cost_of(const Box &box, const BoxReading &reading)
{
	double own_bytes = box.item_bytes, bytes = box.item_bytes;
	for (unsigned i = 0; i < box.ndim; i++) {
		const Axis &axis = box.axes[i];
		own_bytes *= (double)axis.length /
			     (double)(divide_up(axis.length - axis.in_box, axis.step) + 1);
		bytes *= axis.in_box;
	}
	double thread_bytes = (2.0 * reading.slabs * word_bytes(box.item_bytes) + THREAD_BYTES) / 3,
	       work = threads_for(reading, box.item_bytes) * thread_bytes /
		      (2 * std::min(box.item_bytes, 4U)),
	       read = bytes * (1 + 80.0 / input_line_bytes(box));
	const Axis &axis = box.line_axis();
	double line_bytes = axis.in_box * axis.out_stride,
	       ragged_bytes = axis.in_box > axis.step ? axis.length * axis.out_stride : line_bytes;
	return (work + read) / own_bytes + 96 / line_bytes +
	       (box.lines_are_aligned ? 0 : 160 / ragged_bytes);
}

bool box_choose(Box *best, const char *out, BoxReading *reading)
{
	Box box = *best;
	uint64_t bytes = box.item_bytes;
	for (unsigned i = 0; i < box.ndim; i++)
		bytes *= box.axes[i].length;
	double best_cost = INFINITY;
	for (unsigned line_bytes : WANTED_LINE_BYTES) {
		if (!box_fit(&box, line_bytes, out, reading))
			continue;
		if (double cost = cost_of(box, *reading); cost < best_cost) {
			best_cost = cost;
			*best = box;
		}
		if (bytes < LEAST_SEARCHED_BYTES)
			break;
	}
	return best_cost < INFINITY;
}

/* How many turns the banks take to store to these slots. */
unsigned turns_for(const int *slots, unsigned count, Swizzle swizzle, unsigned word_log2)
{
	unsigned last_words[WARP_THREADS], most = 0;
	uint8_t turns[WARP_THREADS] = {};
	for (unsigned i = 0; i < count; i++) {
		unsigned slot = swizzle(slots[i]), bank = slot % ALL_BANKS_BYTES >> word_log2;
		if (!turns[bank] || last_words[bank] != slot >> word_log2)
			most = max_u64(most, ++turns[bank]);
		last_words[bank] = slot >> word_log2;
	}
	return most;
}

/* The slots of the first items of the threads that reach the banks together. */
unsigned first_slots_find(const BoxReading &reading, unsigned item_bytes, int *ret_slots)
{
	unsigned count = 0;
	auto add = [&](auto word) {
		if (word.wanted & 1)
			ret_slots[count++] = reading.jumps[0].slot + word.slots[0];
	};
	for (unsigned lane = 0; lane < ALL_BANKS_BYTES / word_bytes(item_bytes); lane++)
		if (item_bytes < sizeof(uint32_t))
			add(reading.word_of<2>(lane));
		else
			add(reading.word_of<1>(lane));
	return count;
}

/* Tries swizzles, and if need be paddings, for a warp's stores to meet in few banks. Swizzle number
 * n undoes a distance between lanes of 2^n words times an odd number. */
void image_choose(Box *box, BoxPlan *plan)
{
	constexpr unsigned SWIZZLES = 10, FEW_TURNS = 2;
	unsigned word_log2 = __builtin_ctz(word_bytes(box->item_bytes)),
		 banks_log2 = __builtin_ctz(ALL_BANKS_BYTES) - word_log2;
	unsigned most_bytes =
		std::min(MAX_SHARED_BYTES - box->table_bytes(), pitches_choose(box, 0) * 5 / 4);
	unsigned best_turns = UINT32_MAX, best_padding = 0;
	for (unsigned padding = 0; padding < ALL_BANKS_BYTES && best_turns > FEW_TURNS &&
				   pitches_choose(box, padding) <= most_bytes;
	     padding += CHUNK_BYTES) {
		reading_find(*box, &plan->reading);
		int slots[WARP_THREADS];
		unsigned count = first_slots_find(plan->reading, box->item_bytes, slots);
		for (unsigned n = 0; n < SWIZZLES && best_turns > 1; n++) {
			Swizzle swizzle = {std::max(n, banks_log2),
					   ((1U << std::min(n, banks_log2)) - 1) << word_log2};
			unsigned turns = turns_for(slots, count, swizzle, word_log2);
			if (turns < best_turns) {
				best_turns = turns;
				best_padding = padding;
				plan->swizzle = swizzle;
			}
		}
	}
	plan->image_bytes = pitches_choose(box, best_padding);
	plan->shared_bytes = plan->image_bytes + box->table_bytes();
	reading_find(*box, &plan->reading);
}

void extent_find(const Box &box, const char *in, BoxReading *reading)
{
	int64_t lowest_item = 0, highest_item = 0, lowest_box = 0, highest_box = 0;
	for (unsigned i = 0; i < box.ndim; i++) {
		const Axis &axis = box.axes[i];
		bool falls = axis.in_stride < 0;
		(falls ? lowest_item : highest_item) += (int64_t)(axis.length - 1) * axis.in_stride;
		(falls ? lowest_box : highest_box) +=
			(int64_t)(axis.length - axis.in_box) * axis.in_stride;
	}
	reading->first_byte = (uintptr_t)in + lowest_item;
	reading->end_byte = (uintptr_t)in + highest_item + box.item_bytes;
	reading->first_inner_box = lowest_box + (int64_t)(-reading->first_byte % sizeof(uint32_t));
	/* A line is read up to the end of a word, and then comes the spare one. */
	reading->last_inner_box = highest_box - 2 * (int64_t)sizeof(uint32_t);
}

Divisor<uint32_t> chunks_in_sectors(unsigned bytes)
{
	return Divisor<uint32_t>::of(round_up(bytes, SECTOR_BYTES) / CHUNK_BYTES);
}

void writing_find(const Box &box, BoxPlan *plan)
{
	lines_init(&plan->out_lines);
	for (unsigned i = box.line_ndim; i < box.ndim; i++)
		lines_extend(&plan->out_lines, box.axes[i].in_box,
			     {box.axes[i].out_stride, box.axes[i].pitch});
	const Axis &axis = box.line_axis();
	plan->line_bytes = axis.in_box * axis.out_stride;
	plan->cut_mask = axis.in_box > axis.step ? SECTOR_BYTES - 1 : 0;
	plan->lines_are_aligned =
		box.lines_are_aligned && axis.length * axis.out_stride % SECTOR_BYTES == 0;
	plan->ragged_chunks = chunks_in_sectors(SECTOR_BYTES - box.item_bytes + plan->line_bytes);
	plan->even_chunks = chunks_in_sectors(axis.step * axis.out_stride);
}

/* Boxes go in the output's order, so that two which share a sector write it at about the same time.
 * Returns false if a grid cannot have so many blocks. */
bool grid_find(const Box &box, BoxPlan *plan)
{
	uint64_t boxes = 1;
	plan->ndim = 0;
	plan->line_axis = MAX_DIMS;
	for (unsigned i = 0; i < box.ndim; i++) {
		const Axis &axis = box.axes[i];
		uint64_t last_start = axis.length - axis.in_box,
			 count = divide_up(last_start, axis.step) + 1;
		boxes *= count;
		if (boxes > INT32_MAX)
			return false;
		if (count == 1)
			continue;
		if (i == box.line_ndim - 1)
			plan->line_axis = plan->ndim;
		plan->axes[plan->ndim++] = {Divisor<uint32_t>::of(count), axis.step, last_start,
					    axis.in_stride, axis.out_stride};
	}
	plan->boxes = boxes;
	return true;
}

} // namespace

bool box_plan_find(const walk &walk, const char *in, const char *out, BoxPlan *ret_plan)
{
	Box box;
	box_init(&box, walk);
	if (box.axes[0].out_stride != walk.item_bytes || !box_choose(&box, out, &ret_plan->reading))
		return false;
	image_choose(&box, ret_plan);
	extent_find(box, in, &ret_plan->reading);
	writing_find(box, ret_plan);
	ret_plan->threads = threads_for(ret_plan->reading, walk.item_bytes);
	return ret_plan->line_bytes >= SECTOR_BYTES && grid_find(box, ret_plan);
}
