cli_sources += files(
  'charconv.cc',
  'display.c',
  'interrupt.c',
  'io_pool.c',
  'library.c',
  'report.c',
  'spool.c',
)
