/* Loads a shared library when it is first needed, because each one that is linked adds to the start
 * of every command.
 *
 * A user lists the library's functions in a macro, such as `#define MATH(X) X(log10) X(pow)`, and
 * keeps them in a `struct { MATH(LIBRARY_POINTER) }`. */
#pragma once

#define LIBRARY_POINTER(name) typeof(name) *(name);
#define LIBRARY_NAME(name) #name,

/* `user` is the file or option that needs the library, for a message that names the Debian
 * `package`. The library is never closed, and may be loaded again. */
#define LIBRARY_LOAD(file, package, user, FUNCTIONS, ret_functions)                                \
	library_load(file, package, user, (const char *const[]){FUNCTIONS(LIBRARY_NAME) 0},        \
		     ret_functions)

int library_load(const char *file, const char *package, const char *user, const char *const *names,
		 void *ret_functions);
