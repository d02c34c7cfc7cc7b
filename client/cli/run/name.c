/* Parses the names of resident arrays, and finds the items that they stand for. */
#include "name.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>

#include "util/report.h"

#define DIGITS "0123456789"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz" DIGITS "._-"

static int find_user(const char *user, uint32_t *ret_uid)
{
	if (*user && !user[strspn(user, DIGITS)]) {
		unsigned long long number = strtoull(user, NULL, 10);
		*ret_uid = (uint32_t)number;
		if (number < UINT32_MAX)
			return 0;
	}
	const struct passwd *entry = getpwnam(user);
	if (!entry)
		return FAIL("there is no user '%s'", user);
	*ret_uid = entry->pw_uid;
	return 0;
}

int name_set_user(struct name *name, const char *user)
{
	uint32_t uid;
	int status = find_user(user, &uid);
	if (status)
		return status;

	char prefix[sizeof "4294967295/"];
	size_t bytes = (size_t)snprintf(prefix, sizeof prefix, "%" PRIu32 "/", uid);
	memmove(name->text + bytes, name->text, strlen(name->text) + 1);
	memcpy(name->text, prefix, bytes);
	name->has_user = true;
	return 0;
}

/* Steps past an integer, if one is there. One that overflows is out of any array's range. */
static bool take_bound(const char **next, int64_t *ret_bound)
{
	if (!isdigit((unsigned char)(*next)[**next == '-']))
		return false;
	char *end;
	*ret_bound = strtoll(*next, &end, 10);
	*next = end;
	return true;
}

static int parse_range(const char *next, struct name *name)
{
	name->has_range = true;
	take_bound(&next, &name->start);
	if (*next++ == ':') {
		name->has_stop = take_bound(&next, &name->stop);
		if (strcmp(next, "]") == 0)
			return 0;
	}
	return FAIL_USAGE("%s: a range looks like [1000:2000], [:10] or [-10:]", name->spelling);
}

int name_from_spelling(const char *spelling, struct name *ret_name)
{
	*ret_name = (struct name){.spelling = spelling};
	const char *slash = strchr(spelling, '/');
	const char *text = (slash ? slash : spelling) + 1;
	size_t bytes = strspn(text, NAME_CHARACTERS);
	if (bytes == 0 || bytes > MAX_NAME_BYTES || (text[bytes] && text[bytes] != '['))
		return FAIL_USAGE("%s: a resident array's name has 1 to %d letters, digits and ._- "
				  "(a file is written ./%s)",
				  spelling, MAX_NAME_BYTES, spelling);
	memcpy(ret_name->text, text, bytes);

	int status = text[bytes] ? parse_range(text + bytes + 1, ret_name) : 0;
	if (status || !slash)
		return status;
	char user[LOGIN_NAME_MAX];
	snprintf(user, sizeof user, "%.*s", (int)(slash - spelling - 1), spelling + 1);
	return name_set_user(ret_name, user);
}

/* Unlike a slice in Python, a range is never cut to fit: a job on fewer items than were asked for
 * would look like a success. */
static int narrow_to_range(const struct name *name, struct place *place)
{
	struct griddle_layout *layout = &place->layout;
	if (layout->ndim == 0)
		return FAIL("%s: the array is a single item, with no axis to take a range of",
			    name->spelling);

	int64_t length = (int64_t)layout->shape[0];
	int64_t start = name->start < 0 ? name->start + length : name->start;
	int64_t stop = name->stop < 0 || !name->has_stop ? name->stop + length : name->stop;
	if (start < 0 || start > stop || stop > length)
		return FAIL("%s: is not a range within the array's length, %" PRId64,
			    name->spelling, length);

	uint64_t row_count = length ? layout->count / (uint64_t)length : 0;
	uint64_t row_bytes = row_count * griddle_dtype_bytes(layout->dtype);
	place->offset = (uint64_t)start * row_bytes;
	layout->shape[0] = (uint64_t)(stop - start);
	layout->count = layout->shape[0] * row_count;
	layout->bytes = layout->shape[0] * row_bytes;
	return 0;
}

int name_open(const struct name *name, struct griddle_conn *conn, struct place *ret_place)
{
	*ret_place = (struct place){0};
	struct griddle_error error;
	if (griddle_array_open(conn, name->text, 0, &ret_place->array, &error) < 0)
		return FAIL("%s: %s", name->spelling, error.message);
	griddle_array_layout(ret_place->array, &ret_place->layout);
	return name->has_range ? narrow_to_range(name, ret_place) : 0;
}
