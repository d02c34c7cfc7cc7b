/* The commands that list and remove resident arrays. They start a daemon if there is none, since
 * it has the arrays that the last one saved. */
#include <inttypes.h>
#include <limits.h>
#include <pwd.h>

#include "commands.h"
#include "proto/base/printable.h"
#include "run/launch.h"
#include "run/name.h"
#include "util/display.h"
#include "util/report.h"

/* Most names line up in this; a longer one only pushes its own line along. */
#define NAME_COLUMN 24

/* Another user's array is spelled as a job would name it. */
static int print_owner(uint32_t uid)
{
	if (uid == geteuid())
		return 0;
	const struct passwd *entry = getpwuid(uid);
	int width = entry ? print_escaped(stdout, entry->pw_name) : printf("%" PRIu32, uid);
	return width + printf("/");
}

static void print_entry(const struct griddle_name_info *info, void *context)
{
	(void)context;
	int width = print_owner(info->user);
	width += print_escaped(stdout, info->name);
	printf("%*s  %-10s  %-16s  %10s%s\n", width < NAME_COLUMN ? NAME_COLUMN - width : 0, "",
	       griddle_dtype_name(info->layout->dtype), shape_text_of(info->layout).text,
	       quantity_of_bytes(info->layout->bytes).text,
	       info->flags & GRIDDLE_NAME_PUBLIC ? "  public" : "");
}

int run_list(const struct arguments *arguments)
{
	struct griddle_conn *conn;
	int status = connect_or_launch(&arguments->connection, &conn);
	if (status)
		return status;

	struct griddle_error error;
	uint32_t flags = arguments_have(arguments, CLI_ALL) ? GRIDDLE_NAME_ALL : 0;
	int listed = griddle_name_list(conn, flags, print_entry, NULL, &error);
	griddle_close(conn);
	return listed < 0 ? fail_library(&error) : finish_stdout();
}

struct removal {
	char spelling[LOGIN_NAME_MAX + MAX_NAME_BYTES + 8];
	struct name name;
};

static int removal_init(struct removal *removal, const char *word, const char *user)
{
	const char *spelling = removal->spelling;
	snprintf(removal->spelling, sizeof removal->spelling, "@%s", word + is_name(word));
	int status = name_from_spelling(spelling, &removal->name);
	if (status)
		return status;
	if (removal->name.has_range)
		return FAIL_USAGE("%s: rm removes whole arrays, not ranges", spelling);
	if (removal->name.has_user && user)
		return FAIL_USAGE("%s already names a user; leave out --user", spelling);
	return user ? name_set_user(&removal->name, user) : 0;
}

int run_remove(const struct arguments *arguments)
{
	AUTO_FREE struct removal *removals = calloc(arguments->name_count, sizeof *removals);
	int status = removals ? 0 : FAIL_ERRNO("cannot hold the names");
	for (size_t i = 0; !status && i < arguments->name_count; i++)
		status = removal_init(&removals[i], arguments->names[i], arguments->user);

	struct griddle_conn *conn;
	if (!status)
		status = connect_or_launch(&arguments->connection, &conn);
	if (status)
		return status;

	for (size_t i = 0; i < arguments->name_count; i++) {
		struct griddle_error error;
		if (griddle_name_remove(conn, removals[i].name.text, &error) < 0)
			status = FAIL("%s: %s", removals[i].spelling, error.message);
	}
	griddle_close(conn);
	return status;
}
