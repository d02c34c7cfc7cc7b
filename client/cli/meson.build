cli_include = include_directories('.')
cli_sources = files(
  'arguments.c',
  'catalog.c',
  'commands.c',
  'commit.c',
  'conflicts.c',
  'control.c',
  'conveyor.c',
  'cut.c',
  'describe.c',
  'device_limit.c',
  'feeds.c',
  'help.c',
  'input_open.c',
  'intake.c',
  'interval.c',
  'job.c',
  'launch.c',
  'live.c',
  'main.c',
  'mean.c',
  'metrics.c',
  'name.c',
  'option_values.c',
  'options.c',
  'pieces.c',
  'place.c',
  'progress.c',
  'read_ahead.c',
  'recording.c',
  'resident.c',
  'result.c',
  'signals.c',
  'spectrum_stream.c',
  'status.c',
  'stopwatch.c',
  'successor.c',
  'suggest.c',
  'table_options.c',
  'table_result.c',
  'table_scan.c',
  'transfer.c',
  'warm.c',
  'whole.c',
  'window.c',
)
subdir('util')
subdir('format')
subdir('text')
subdir('plot')

# libgriddle and the C++ library's two conversions are linked in, because each shared library adds to
# a start that takes about 1 ms in all.
griddle_cli = executable('griddle', cli_sources,
                         dependencies: [griddle_internal_dep, cairo_headers, threads,
                                        cc.find_library('dl')],
                         link_args: ['-static-libstdc++', '-static-libgcc', '-Wl,--gc-sections'],
                         install: true)
