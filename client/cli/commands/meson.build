cli_sources += files(
  'catalog.c',
  'commands.c',
  'control.c',
  'main.c',
  'metrics.c',
  'status.c',
  'warm.c',
)
