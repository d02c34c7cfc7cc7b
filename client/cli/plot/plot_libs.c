/* Loads cairo, and libm with it. */
#include "plot_libs.h"

#include <dlfcn.h>

#define CAIRO_NAME "libcairo.so.2"

struct plot_libs libs;

/* A look-up also searches the libraries that cairo links, which is how it finds libm. */
int plot_libs_load(void)
{
	return LIBRARY_LOAD(CAIRO_NAME, "libcairo2", "--plot", PLOT_FUNCTIONS, &libs);
}

/* Fontconfig keeps its pointers as offsets, so leak checkers take its caches for leaks. */
void plot_libs_flush(void)
{
	libs.cairo_debug_reset_static_data();
	void (*fontconfig_done)(void) =
		(void (*)(void))dlsym(dlopen(CAIRO_NAME, RTLD_LAZY), "FcFini");
	if (fontconfig_done)
		fontconfig_done();
}
