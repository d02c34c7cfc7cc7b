/* griddle: runs array jobs on files and pipes. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

#include "commands.h"
#include "util/report.h"

/* A closed standard descriptor would go to the next file or socket that we open, and results or
 * messages would follow it there. Each stand-in is opened the wrong way, so using it still fails.
 */
static bool occupy_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 &&
		    open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) != fd)
			return false;
	return true;
}

int main(int argc, char **argv)
{
	if (argc < 1 || !occupy_standard_descriptors())
		return EXIT_FAILED;
	/* A limit on file sizes should be an error with a message, like a full disk. */
	signal(SIGXFSZ, SIG_IGN);

	const struct command *command;
	struct arguments arguments;
	int status = arguments_parse(commands, argv + 1, &command, &arguments);
	if (status)
		return status;

	if (arguments_have(&arguments, CLI_VERSION)) {
		printf("griddle %s\n", griddle_version());
		return finish_stdout();
	}
	if (arguments_have(&arguments, CLI_HELP))
		return print_help(commands, command);
	return command->run(&arguments);
}
