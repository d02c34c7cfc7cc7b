/* The parts of proto whose edge cases are hard to reach through a socket. */
#include "proto/access.h"
#include "proto/frame.h"
#include "proto/wire.h"
#include "tests/check.h"

static uint32_t next_random(void)
{
	static uint64_t state = 1;
	state = state * 6364136223846793005U + 1442695040888963407U;
	return state >> 33;
}

/* Small bytes keep lengths short, so that many random strings are whole messages. */
static void frame_ends_where_msgpack_does(void)
{
	msgpack_zone zone;
	CHECK(msgpack_zone_init(&zone, MSGPACK_ZONE_CHUNK_SIZE));
	bool first_bytes_passed[256] = {0};
	for (int round = 0; round < 300000; round++) {
		char data[64];
		for (size_t i = 0; i < sizeof data; i++)
			data[i] = (char)(i == 0 || next_random() % 8 == 0 ? next_random()
									  : next_random() % 2);

		struct frame frame = {0};
		struct error err;
		int64_t end = 0;
		size_t fed = 0;
		while (end == 0 && fed < sizeof data)
			end = frame_find_end(&frame, data, ++fed, &err);
		if (end <= 0)
			continue;
		CHECK_EQUAL(end, fed);
		size_t offset = 0;
		msgpack_object message;
		CHECK(msgpack_unpack(data, sizeof data, &offset, &zone, &message) > 0);
		CHECK_EQUAL(offset, end);
		msgpack_zone_clear(&zone);
		first_bytes_passed[(uint8_t)data[0]] = true;
	}
	for (unsigned first = 0; first < 256; first++)
		CHECK_EQUAL(first_bytes_passed[first], first != 0xc1);
	msgpack_zone_destroy(&zone);
}

static void taints_agree_with_a_byte_by_byte_model(void)
{
	enum {
		BYTES = 48
	};
	struct taint_set set = {0};
	uint64_t cause_of[BYTES] = {0};
	for (uint64_t job = 1; job < 20000; job++) {
		uint64_t in = next_random() % 40, out = next_random() % 40,
			 size = next_random() % 8;
		struct access_set access = {0};
		access_add(&access, span_of(1, in, size), false);
		access_add(&access, span_of(1, out, size), true);

		uint64_t cause = 0;
		bool expected = false, reported = taint_pass(&set, &access, &cause),
		     cause_fits = false;
		for (uint64_t i = in; i < in + size; i++) {
			expected |= cause_of[i] != 0;
			cause_fits |= cause_of[i] == cause;
		}
		CHECK_EQUAL(reported, expected);
		CHECK(!reported || cause_fits);

		bool fails = next_random() % 3 == 0;
		for (uint64_t i = out; i < out + size; i++)
			cause_of[i] = fails ? job : 0;
		if (fails)
			taint_add_writes(&set, &access, job);
		access_done(&access);

		uint64_t forgotten = job - next_random() % 8;
		taint_forget_cause(&set, forgotten);
		for (size_t i = 0; i < BYTES; i++)
			cause_of[i] = cause_of[i] == forgotten ? 0 : cause_of[i];
	}
	taint_done(&set);
}

static void bytes_come_out_as_they_went_in(void)
{
	struct bytes queue = {0};
	uint8_t next_in = 0, next_out = 0, chunk[3000];
	for (int round = 0; round < 5000; round++) {
		size_t size = next_random() % sizeof chunk;
		for (size_t i = 0; i < size; i++)
			chunk[i] = next_in++;
		bytes_append(&queue, chunk, size);

		size = min_u64(next_random() % 3200, bytes_size(&queue));
		for (size_t i = 0; i < size; i++)
			CHECK_EQUAL((uint8_t)bytes_data(&queue)[i], next_out++);
		bytes_consume(&queue, size);
	}
	CHECK(queue.capacity < MIB);
	bytes_done(&queue);
}

static void a_long_shape_is_cut_short_in_messages(void)
{
	struct layout layout = {.dtype = DTYPE_COMPLEX128, .ndim = MAX_DIMS};
	for (size_t axis = 0; axis < MAX_DIMS; axis++)
		layout.shape[axis] = UINT64_MAX;
	CHECK(strstr(layout_describe(&layout).text, "615, ...)"));
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		TEST(frame_ends_where_msgpack_does),
		TEST(taints_agree_with_a_byte_by_byte_model),
		TEST(bytes_come_out_as_they_went_in),
		TEST(a_long_shape_is_cut_short_in_messages),
		{0},
	};
	return tests_main(tests, argc, argv);
}
