cli_sources += files(
  'crew.c',
  'display.c',
  'interrupt.c',
  'nearest.c',
  'printable.c',
  'report.c',
)
