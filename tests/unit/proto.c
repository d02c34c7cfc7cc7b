/* The parts of the protocol and of its ordering whose edge cases are hard to reach through a
 * socket. */
#include "daemon/loop/claims.h"
#include "proto/job/access.h"
#include "proto/wire/job.h"
#include "proto/wire/message_end.h"
#include "tests/check.h"

static uint32_t next_random(void)
{
	static uint64_t state = 1;
	state = state * 6364136223846793005U + 1442695040888963407U;
	return state >> 33;
}

/* By their packed forms, in which a NaN equals itself. */
static bool objects_equal(msgpack_object a, msgpack_object b)
{
	msgpack_sbuffer packed[2] = {{0}, {0}};
	for (int i = 0; i < 2; i++)
		msgpack_pack_object(&(msgpack_packer){&packed[i], msgpack_sbuffer_write},
				    i ? a : b);
	bool equal = packed[0].size == packed[1].size &&
		     memcmp(packed[0].data, packed[1].data, packed[0].size) == 0;
	free(packed[0].data);
	free(packed[1].data);
	return equal;
}

/* From memory that ends with the data, so that a sanitizer sees any read beyond it. */
static int64_t decode_alone(msgpack_zone *zone, const char *data, size_t size)
{
	AUTO_FREE char *copy = malloc(size);
	CHECK(copy);
	memcpy(copy, data, size);
	msgpack_object message;
	struct error err;
	return wire_decode(&(struct message_walk){0}, zone, copy, size, &message, &err);
}

/* Small bytes keep lengths short, so that many random strings are whole messages. */
static void framing_and_decoding_agree_with_msgpack(void)
{
	msgpack_zone zone;
	CHECK(msgpack_zone_init(&zone, MSGPACK_ZONE_CHUNK_SIZE));
	bool first_bytes_passed[256] = {0};
	for (int round = 0; round < 100000; round++) {
		char data[64];
		for (size_t i = 0; i < sizeof data; i++)
			data[i] = (char)(i == 0 || next_random() % 8 == 0 ? next_random()
									  : next_random() % 2);

		struct message_walk walk = {0};
		struct error err;
		int64_t end = 0;
		size_t fed = 0;
		while (end == 0 && fed < sizeof data) {
			end = message_find_end(&walk, data, ++fed, &err);
			CHECK_EQUAL(decode_alone(&zone, data, fed), end);
		}
		if (end <= 0)
			continue;
		CHECK_EQUAL(end, fed);
		size_t offset = 0;
		msgpack_object ours, message;
		CHECK_EQUAL(wire_decode(&walk, &zone, data, sizeof data, &ours, &err), end);
		CHECK(msgpack_unpack(data, sizeof data, &offset, &zone, &message) > 0);
		CHECK_EQUAL(offset, end);
		CHECK(objects_equal(ours, message));
		first_bytes_passed[(uint8_t)data[0]] = true;
	}
	for (unsigned first = 0; first < 256; first++)
		CHECK_EQUAL(first_bytes_passed[first], first != 0xc1);
	msgpack_zone_destroy(&zone);
}

static void length_store(char *at, uint32_t length)
{
	memcpy(at, &(uint32_t){htobe32(length)}, sizeof length);
}

static void a_message_that_arrives_whole_is_held_to_the_limits(void)
{
	const size_t header = 5, size = MAX_MESSAGE_BYTES + 1;
	const uint8_t bin32 = 0xc6;
	AUTO_FREE char *data = calloc(1, size);
	msgpack_zone zone;
	CHECK(data && msgpack_zone_init(&zone, MSGPACK_ZONE_CHUNK_SIZE));
	int64_t too_large = error_code_status(ERROR_TOO_LARGE);
	for (uint32_t over = 0; over < 2; over++) {
		data[0] = (char)bin32;
		length_store(data + 1, MAX_MESSAGE_BYTES - header + over);
		CHECK_EQUAL(decode_alone(&zone, data, size),
			    over ? too_large : (int64_t)MAX_MESSAGE_BYTES);

		/* A list that holds a map. */
		data[0] = (char)(FORMAT_FIXARRAY + 2 + over);
		data[1] = (char)FORMAT_MAP32;
		length_store(data + 2, MAX_MESSAGE_VALUES / 2 - 1);
		CHECK_EQUAL(decode_alone(&zone, data, size),
			    over ? too_large : (int64_t)(1 + header + MAX_MESSAGE_VALUES - 1));

		memset(data, FORMAT_FIXARRAY + 1, MAX_MESSAGE_DEPTH + over);
		CHECK_EQUAL(decode_alone(&zone, data, size),
			    over ? error_code_status(ERROR_BAD_MESSAGE) : MAX_MESSAGE_DEPTH + 1);
		memset(data, 0, MAX_MESSAGE_DEPTH + over);
	}
	msgpack_zone_destroy(&zone);
}

static void what_is_written_is_what_msgpack_reads(void)
{
	static const char text[] = "a text that is longer than the shortest format holds";
	uint64_t numbers[3 * 64];
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		numbers[i] = ((uint64_t)2 << i / 3) - i % 3;
	msgpack_zone zone;
	CHECK(msgpack_zone_init(&zone, MSGPACK_ZONE_CHUNK_SIZE));
	struct bytes out = {0};
	/* Messages pile up, so that the queue grows in the middle of some. */
	for (size_t i = 0, offset = 0; i < COUNT_OF(numbers); i++) {
		struct wire_map map = wire_result(&out, (uint32_t)numbers[i]);
		wire_put_u64(&map, "number", numbers[i]);
		struct wire_map inner = wire_put_map(&map, "inner");
		wire_put_text(&inner, "text", text + i % sizeof text);
		wire_put_u64s(&map, "list", numbers, i);
		wire_put_bool(&map, "odd", i % 2);

		msgpack_object message;
		CHECK_EQUAL(msgpack_unpack(bytes_data(&out), bytes_size(&out), &offset, &zone,
					   &message),
			    MSGPACK_UNPACK_SUCCESS);
		CHECK(wire_is_message(&message, MESSAGE_RESPONSE));
		const msgpack_object *parts = message.via.array.ptr, *result = &parts[3];
		CHECK_EQUAL(parts[1].via.u64, (uint32_t)numbers[i]);
		CHECK(wire_find_u64(result, "number") == numbers[i]);
		CHECK(wire_is_text(wire_find(wire_find(result, "inner"), "text"),
				   text + i % sizeof text));
		msgpack_object_array list = wire_find(result, "list")->via.array;
		CHECK_EQUAL(list.size, i);
		for (size_t k = 0; k < i; k++)
			CHECK(list.ptr[k].via.u64 == numbers[k]);
		CHECK_EQUAL(wire_find_bool(result, "odd"), i % 2);
	}
	bytes_done(&out);
	msgpack_zone_destroy(&zone);
}

static void job_encode(struct bytes *out, const struct job_spec *spec)
{
	bytes_consume(out, bytes_size(out));
	struct wire_map map = wire_map_begin(out);
	job_put(&map, spec);
}

static void a_reset_spec_reads_like_a_new_one(void)
{
	struct job_spec reused = {0};
	msgpack_zone zone;
	CHECK(msgpack_zone_init(&zone, MSGPACK_ZONE_CHUNK_SIZE));
	struct bytes first = {0}, second = {0};
	for (int round = 0; round < 2000; round++) {
		struct roomy_job room;
		struct job_spec *sent = job_begin(&room, next_random() % OP_COUNT);
		sent->options.timeout_ns = next_random() % 2;
		role_set roles =
			round % 2 ? roles_of_op(sent->op) : operations[sent->op].needed_roles;
		FOR_EACH_ROLE(role, roles)
			*job_add(sent, role) = (struct operand){
				.place = PLACE_BUFFER,
				.id = next_random(),
				.offset = next_random() % 2,
				.layout = {DTYPE_INT8, next_random() % 3, .shape = {2, 3}}};
		job_encode(&first, sent);

		struct error err;
		msgpack_object params;
		CHECK_EQUAL(wire_decode(&(struct message_walk){0}, &zone, bytes_data(&first),
					bytes_size(&first), &params, &err),
			    bytes_size(&first));
		job_reset(&reused, sent->op);
		CHECK_EQUAL(job_read(&reused, &params, false, &err), 0);
		job_encode(&second, &reused);
		CHECK_EQUAL(bytes_size(&second), bytes_size(&first));
		CHECK(memcmp(bytes_data(&first), bytes_data(&second), bytes_size(&first)) == 0);
		CHECK_EQUAL(reused.roles, roles);
	}
	free(reused.operands);
	bytes_done(&first);
	bytes_done(&second);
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

static void claims_agree_with_comparing_every_pair(void)
{
	struct access_set open[12] = {0};
	struct claims claims = {0};
	unsigned conflicts = 0, rounds = 200000;
	for (unsigned round = 0; round < rounds; round++) {
		/* Mostly round and round, as a client that reuses a few slots. */
		struct access_set *set =
			&open[(next_random() % 4 ? round : next_random()) % COUNT_OF(open)];
		claims_withdraw(&claims, set);
		set->count = 0;
		uint64_t space = 1 + (next_random() % 8 ? 0 : CLAIM_BUCKETS);
		uint64_t begin = (next_random() % 4 ? 3 * round : next_random()) % 96;
		access_add(set, span_of(space, begin, 1 + next_random() % 4), next_random() % 2);

		bool expected = false;
		for (const struct access_set *other = open; other < open + COUNT_OF(open); other++)
			expected |= other != set && access_conflicts(other, set);
		CHECK_EQUAL(claims_may_conflict(&claims, set), expected);
		conflicts += expected;
		claims_add(&claims, set);
	}
	CHECK(conflicts > rounds / 10 && conflicts < rounds - rounds / 10);
	claims_done(&claims);
	for (size_t i = 0; i < COUNT_OF(open); i++)
		access_done(&open[i]);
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
		TEST(framing_and_decoding_agree_with_msgpack),
		TEST(a_message_that_arrives_whole_is_held_to_the_limits),
		TEST(what_is_written_is_what_msgpack_reads),
		TEST(a_reset_spec_reads_like_a_new_one),
		TEST(taints_agree_with_a_byte_by_byte_model),
		TEST(claims_agree_with_comparing_every_pair),
		TEST(bytes_come_out_as_they_went_in),
		TEST(a_long_shape_is_cut_short_in_messages),
		{0},
	};
	return tests_main(tests, argc, argv);
}
