/* The commands about the daemon itself: status and stop. Neither starts one. */
#include "commands.h"
#include "run/launch.h"
#include "status.h"
#include "util/report.h"

int run_status(const struct arguments *arguments)
{
	struct griddle_conn *conn;
	int refused = connect_to_running(&arguments->connection, &conn);
	if (refused)
		return refused;

	struct griddle_status *status;
	struct griddle_error error;
	int fetched = griddle_status_fetch(conn, &status, &error);
	griddle_close(conn);
	if (fetched < 0)
		return fail_library(&error);

	if (arguments_have(arguments, CLI_JSON))
		status_print_as_json(status);
	else if (arguments_have(arguments, CLI_PROMETHEUS))
		status_print_as_metrics(status);
	else if (arguments_have(arguments, CLI_ALL))
		status_print_all(status);
	else
		status_print_summary(status);
	griddle_status_free(status);
	return finish_stdout();
}

int run_stop(const struct arguments *arguments)
{
	struct griddle_conn *conn;
	int refused = connect_to_running(&arguments->connection, &conn);
	if (refused)
		return refused;

	struct griddle_error error;
	int stopped = arguments_have(arguments, CLI_FORCE) ? griddle_stop_forced(conn, &error)
							   : griddle_stop(conn, &error);
	griddle_close(conn);
	int status = stopped < 0 ? fail_library(&error) : 0;
	if (status && strcmp(error.code, "cannot_save") == 0)
		report("'griddle stop --force' stops it all the same, and loses what cannot be "
		       "saved");
	return status;
}
