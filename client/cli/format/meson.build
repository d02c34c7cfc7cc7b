cli_sources += files(
  'binary.c',
  'file_map.c',
  'fortran.c',
  'input.c',
  'npy.c',
  'number_format.c',
  'output.c',
  'power.c',
  'recognize.c',
  'reorder.c',
  'shortest.c',
  'sink.c',
  'source.c',
  'wav.c',
)
# libsndfile is loaded when a WAV file is met.
cc.has_header('sndfile.h', required: true)
