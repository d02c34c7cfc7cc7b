cli_sources += files(
  'crew.c',
  'display.c',
  'interrupt.c',
  'report.c',
)
