/* Questions about the inputs that a command line names. */
#include "arguments.h"

#include <sys/stat.h>

#include "name.h"

void arguments_list_inputs(const struct arguments *arguments,
			   const char *ret_paths[MAX_INPUT_PATHS])
{
	memcpy(ret_paths, arguments->operands, sizeof arguments->operands);
	ret_paths[MAX_OPERANDS] = arguments->segments_path;
	ret_paths[MAX_OPERANDS + 1] = arguments->from_path;
	ret_paths[MAX_OPERANDS + 2] = arguments->to_path;
	ret_paths[MAX_OPERANDS + 3] = arguments->values_path;
}

size_t arguments_count_stdin(const struct arguments *arguments)
{
	const char *paths[MAX_INPUT_PATHS];
	arguments_list_inputs(arguments, paths);
	size_t count = 0;
	for (size_t i = 0; i < MAX_INPUT_PATHS; i++)
		count += paths[i] && strcmp(paths[i], "-") == 0;
	return count;
}

bool arguments_read_only_files(const struct arguments *arguments)
{
	const char *paths[MAX_INPUT_PATHS];
	arguments_list_inputs(arguments, paths);
	for (size_t i = 0; i < MAX_INPUT_PATHS; i++) {
		struct stat info;
		if (paths[i] && (strcmp(paths[i], "-") == 0 || is_name(paths[i]) ||
				 stat(paths[i], &info) < 0 || !S_ISREG(info.st_mode)))
			return false;
	}
	return true;
}
