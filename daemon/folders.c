/* Finding and making the daemon's folders. */
#include "daemon/folders.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "daemon/log.h"

char *xdg_folder(const char *variable, const char *in_home)
{
	const char *base = getenv(variable), *address = getenv("HOME");
	if (base && base[0] == '/')
		return must_format("%s/griddle", base);
	return address && *address ? must_format("%s/%s/griddle", address, in_home) : NULL;
}

bool folder_make(const char *path)
{
	AUTO_FREE char *above = must_have(strdup(path));
	for (char *slash = strchr(above, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(above, 0700);
		*slash = '/';
	}
	return mkdir(path, 0700) == 0 || errno == EEXIST;
}
