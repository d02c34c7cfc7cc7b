cli_sources += files(
  'charconv.cc',
  'crew.c',
  'display.c',
  'interrupt.c',
  'library.c',
  'nearest.c',
  'printable.c',
  'report.c',
  'spool.c',
)
