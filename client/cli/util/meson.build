cli_sources += files(
  'crew.c',
  'display.c',
  'interrupt.c',
  'printable.c',
  'report.c',
)
