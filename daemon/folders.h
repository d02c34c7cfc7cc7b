/* The folders in a user's home where the daemon keeps things. */
#pragma once

#include <stdbool.h>

/* Our folder under the XDG base folder in `variable`, whose default is `in_home`, such as ".cache".
 * From malloc, or NULL if the user has no home. */
char *xdg_folder(const char *variable, const char *in_home);

/* Makes the folder and any that are missing above it, for this user alone. Fails with errno set. */
bool folder_make(const char *path);
