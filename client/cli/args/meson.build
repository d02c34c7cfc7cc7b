cli_sources += files(
  'conflicts.c',
  'help.c',
  'option_values.c',
  'options.c',
  'parse.c',
  'suggest.c',
  'table_options.c',
)
