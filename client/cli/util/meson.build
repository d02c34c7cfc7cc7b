cli_sources += files(
  'charconv.cc',
  'display.c',
  'interrupt.c',
  'io_pool.c',
  'library.c',
  'nearest.c',
  'printable.c',
  'report.c',
  'spool.c',
)
