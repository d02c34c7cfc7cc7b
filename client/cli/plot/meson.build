cli_sources += files(
  'plot.c',
  'plot_axis.c',
  'plot_figure.c',
  'plot_grid.c',
  'plot_libs.c',
  'plot_png.c',
  'plot_svg.c',
)
# Only its headers: the library is loaded when a plot is asked for.
cairo_headers = dependency('cairo').partial_dependency(compile_args: true, includes: true)
