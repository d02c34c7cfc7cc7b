/* Checking, comparing and hashing names. */
#include "proto/job/name.h"

#include <string.h>

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool is_name_character(char c)
{
	return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '.' ||
	       c == '_' || c == '-';
}

int name_parse(const char *text, size_t size, uid_t own_user, struct name *ret_name,
	       struct error *err)
{
	uint64_t user = 0;
	size_t start = 0;
	for (; start < size && is_digit(text[start]) && user <= UINT32_MAX; start++)
		user = 10 * user + (text[start] - '0');
	bool has_user = start && start < size && text[start] == '/' && user <= UINT32_MAX;
	start = has_user ? start + 1 : 0;

	if (size == start || size - start > MAX_NAME_BYTES)
		return error_set(err, ERROR_INVALID, "a name has 1 to %d characters, not %zu",
				 MAX_NAME_BYTES, size - start);
	for (size_t i = start; i < size; i++)
		if (!is_name_character(text[i]))
			return error_set(
				err, ERROR_INVALID,
				"character %zu of the name is not a letter, a digit or one of ._-",
				i + 1);
	*ret_name = (struct name){.user = has_user ? user : own_user};
	memcpy(ret_name->text, text + start, size - start);
	return 0;
}

int name_compare(const struct name *a, const struct name *b)
{
	if (a->user != b->user)
		return a->user < b->user ? -1 : 1;
	return strcmp(a->text, b->text);
}

/* FNV-1a. Two names that collide are merely ordered as if they were one. */
uint64_t name_space(const struct name *name)
{
	uint64_t hash = (0xcbf29ce484222325 ^ name->user) * 0x100000001b3;
	for (const char *c = name->text; *c; c++)
		hash = (hash ^ (uint8_t)*c) * 0x100000001b3;
	return hash | (uint64_t)1 << 63;
}
