/* Fills a struct of function pointers from a shared library. */
#include "library.h"

#include <dlfcn.h>

#include "report.h"

int library_load(const char *file, const char *package, const char *user, const char *const *names,
		 void *ret_functions)
{
	void *library = dlopen(file, RTLD_LAZY | RTLD_LOCAL), *address = library;
	for (size_t i = 0; address && names[i]; i++) {
		address = dlsym(library, names[i]);
		memcpy((char *)ret_functions + i * sizeof address, (const void *)&address,
		       sizeof address);
	}
	return address ? 0
		       : FAIL("%s: needs %s (the package %s on Debian and Ubuntu): %s", user, file,
			      package, dlerror());
}
