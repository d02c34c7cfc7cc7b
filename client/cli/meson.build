cli_sources = files(
  'arguments.c', 'column.c', 'commands.c', 'control.c', 'display.c', 'help.c', 'input.c', 'job.c',
  'launch.c', 'main.c', 'npy.c', 'number_format.c', 'number_parse.c', 'options.c', 'output.c',
  'reorder.c', 'report.c', 'shortest.c', 'sink.c', 'source.c', 'stopwatch.c', 'text.c', 'window.c')

# libgriddle is linked in, because each shared library adds to a start that takes about 1 ms in all.
griddle_cli = executable('griddle', cli_sources,
                         dependencies: griddle_internal_dep,
                         install: true)
