cli_sources += files(
  'crew.c',
  'display.c',
  'interrupt.c',
  'library.c',
  'nearest.c',
  'printable.c',
  'report.c',
)
