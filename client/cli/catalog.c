/* The commands that list and remove resident arrays. They start a daemon if there is none, since
 * it has the arrays that the last one saved. */
#include <inttypes.h>
#include <pwd.h>

#include "command.h"
#include "launch.h"
#include "name.h"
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
	return entry ? printf("%s/", entry->pw_name) : printf("%" PRIu32 "/", uid);
}

static void print_entry(const struct griddle_name_info *info, void *context)
{
	(void)context;
	int width = print_owner(info->user);
	printf("%-*s  %-10s  %-16s  %10s%s\n", width < NAME_COLUMN ? NAME_COLUMN - width : 0,
	       info->name, griddle_dtype_name(info->layout->dtype),
	       shape_text_of(info->layout).text, quantity_of_bytes(info->layout->bytes).text,
	       info->flags & GRIDDLE_NAME_PUBLIC ? "  public" : "");
}

int run_list(const struct arguments *arguments)
{
	struct griddle_conn *conn;
	int status = connect_or_launch(&arguments->connection, &conn);
	if (status)
		return status;

	struct griddle_error error;
	uint32_t flags = arguments_have(arguments, OPTION_ALL) ? GRIDDLE_NAME_ALL : 0;
	int listed = griddle_name_list(conn, flags, print_entry, NULL, &error);
	griddle_close(conn);
	return listed < 0 ? fail_library(&error) : finish_stdout();
}

static int name_to_remove(const struct arguments *arguments, struct name *ret_name)
{
	int status = name_from_spelling(arguments->name, ret_name);
	if (status)
		return status;
	if (ret_name->has_range)
		return FAIL_USAGE("%s: rm removes whole arrays, not ranges", arguments->name);
	if (ret_name->has_user && arguments->user)
		return FAIL_USAGE("%s already names a user; leave out --user", arguments->name);
	return arguments->user ? name_set_user(ret_name, arguments->user) : 0;
}

int run_remove(const struct arguments *arguments)
{
	struct name name;
	struct griddle_conn *conn;
	int status = name_to_remove(arguments, &name);
	if (!status)
		status = connect_or_launch(&arguments->connection, &conn);
	if (status)
		return status;

	struct griddle_error error;
	int removed = griddle_name_remove(conn, name.text, &error);
	griddle_close(conn);
	return removed < 0 ? FAIL("%s: %s", arguments->name, error.message) : 0;
}
