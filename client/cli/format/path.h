/* What the name of a file says about its format. */
#pragma once

#include <string.h>

/* The last dot of the file's name and what follows it, or the empty end of the path. */
static inline char *path_extension(const char *path)
{
	char *dot = strrchr(path, '.');
	return dot && dot[1] && !strchr(dot, '/') ? dot : strchr(path, '\0');
}
