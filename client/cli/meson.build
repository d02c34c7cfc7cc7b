cli_sources = files(
  'arguments.c', 'column.c', 'commands.c', 'control.c', 'metrics.c', 'status.c', 'display.c', 'help.c', 'input.c', 'job.c',
  'launch.c', 'main.c', 'npy.c', 'number_format.c', 'number_parse.c', 'options.c', 'output.c',
  'reorder.c', 'report.c', 'shortest.c', 'sink.c', 'source.c', 'stopwatch.c', 'text.c', 'window.c')

cli_sources += files('catalog.c', 'conflicts.c', 'describe.c', 'feeds.c', 'interrupt.c',
                     'interval.c', 'live.c', 'name.c', 'option_values.c', 'place.c', 'progress.c',
                     'result.c', 'warm.c')

cli_sources += files('conveyor.c', 'crew.c', 'cut.c', 'device_limit.c', 'file_map.c', 'pieces.c',
                     'transfer.c', 'whole.c')

cli_sources += files('commit.c', 'intake.c', 'mean.c', 'read_ahead.c', 'recording.c', 'resident.c',
                     'signals.c', 'spectrum_stream.c', 'successor.c')

cli_sources += files('binary.c', 'cell.c', 'dialect.c', 'encoding.c', 'fortran.c', 'header.c',
                     'power.c', 'rank.c', 'record.c', 'rows.c', 'sample.c', 'table.c', 'wav.c')
# libsndfile is loaded when a WAV file is met.
cc.has_header('sndfile.h', required: true)

cli_sources += files('plot.c', 'plot_axis.c', 'plot_figure.c', 'plot_grid.c', 'plot_libs.c',
                     'plot_png.c', 'plot_svg.c')
# Only its headers: the library is loaded when a plot is asked for.
cairo_headers = dependency('cairo').partial_dependency(compile_args: true, includes: true)

# libgriddle is linked in, because each shared library adds to a start that takes about 1 ms in all.
griddle_cli = executable('griddle', cli_sources,
                         dependencies: [griddle_internal_dep, cairo_headers, threads,
                                        cc.find_library('dl')],
                         install: true)
