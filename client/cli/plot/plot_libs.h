/* The functions of cairo and libm that plots use. They are loaded on demand: cairo and what it
 * needs take many times longer to load than a small job takes to run. */
#pragma once

#include <cairo.h>
#include <math.h>

#include "util/library.h"

#define PLOT_FUNCTIONS(X)                                                                          \
	X(cairo_create)                                                                            \
	X(cairo_debug_reset_static_data)                                                           \
	X(cairo_destroy)                                                                           \
	X(cairo_fill)                                                                              \
	X(cairo_image_surface_create)                                                              \
	X(cairo_image_surface_create_for_data)                                                     \
	X(cairo_line_to)                                                                           \
	X(cairo_paint)                                                                             \
	X(cairo_rectangle)                                                                         \
	X(cairo_restore)                                                                           \
	X(cairo_rotate)                                                                            \
	X(cairo_save)                                                                              \
	X(cairo_select_font_face)                                                                  \
	X(cairo_set_font_size)                                                                     \
	X(cairo_set_line_cap)                                                                      \
	X(cairo_set_line_join)                                                                     \
	X(cairo_set_line_width)                                                                    \
	X(cairo_set_source_rgb)                                                                    \
	X(cairo_set_source_surface)                                                                \
	X(cairo_move_to)                                                                           \
	X(cairo_new_path)                                                                          \
	X(cairo_show_text)                                                                         \
	X(cairo_status)                                                                            \
	X(cairo_status_to_string)                                                                  \
	X(cairo_stroke)                                                                            \
	X(cairo_surface_destroy)                                                                   \
	X(cairo_surface_write_to_png_stream)                                                       \
	X(cairo_text_extents)                                                                      \
	X(cairo_translate)                                                                         \
	X(ceil)                                                                                    \
	X(floor)                                                                                   \
	X(hypot)                                                                                   \
	X(log10)                                                                                   \
	X(pow)

struct plot_libs {
	PLOT_FUNCTIONS(LIBRARY_POINTER)
};

/* Valid once plot_libs_load has succeeded. */
extern struct plot_libs libs;

int plot_libs_load(void);

/* Frees the libraries' caches, once nothing of cairo's is left. */
void plot_libs_flush(void);
