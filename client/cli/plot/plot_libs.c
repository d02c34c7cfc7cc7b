/* Loads cairo, and libm with it. */
#include "plot_libs.h"

#include <dlfcn.h>

#include "util/report.h"

#define CAIRO_NAME "libcairo.so.2"

struct plot_libs libs;

/* Never closed, since some of what cairo links cannot be unloaded cleanly. */
static void *cairo;

static int fail_to_load(void)
{
	return FAIL("--plot needs the cairo library (libcairo2 on Debian and Ubuntu): %s",
		    dlerror());
}

int plot_libs_load(void)
{
	static const struct {
		const char *name;
		void *pointer;
	} functions[] = {
#define PLOT_ENTRY(name) {#name, (void *)&libs.name},
		PLOT_FUNCTIONS(PLOT_ENTRY)
#undef PLOT_ENTRY
	};

	cairo = dlopen(CAIRO_NAME, RTLD_LAZY | RTLD_LOCAL);
	if (!cairo)
		return fail_to_load();

	/* A look-up also searches the libraries that cairo links, which is how it finds libm. */
	for (size_t i = 0; i < COUNT_OF(functions); i++) {
		void *address = dlsym(cairo, functions[i].name);
		if (!address)
			return fail_to_load();
		memcpy(functions[i].pointer, (const void *)&address, sizeof address);
	}
	return 0;
}

/* Fontconfig keeps its pointers as offsets, so leak checkers take its caches for leaks. */
void plot_libs_flush(void)
{
	libs.cairo_debug_reset_static_data();
	void (*fontconfig_done)(void) = (void (*)(void))dlsym(cairo, "FcFini");
	if (fontconfig_done)
		fontconfig_done();
}
