cli_sources += files(
  'cell.c',
  'column.c',
  'dialect.c',
  'encoding.c',
  'header.c',
  'number_parse.c',
  'rank.c',
  'record.c',
  'rows.c',
  'sample.c',
  'table.c',
  'text.c',
)
