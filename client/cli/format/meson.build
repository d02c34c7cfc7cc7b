cli_sources += files(
  'audio.c',
  'audio_output.c',
  'binary.c',
  'binary_layout.c',
  'compression.c',
  'dates.c',
  'decoder.c',
  'file_map.c',
  'foreign.c',
  'fortran.c',
  'input.c',
  'libarchive.c',
  'libsndfile.c',
  'members.c',
  'npy.c',
  'number_format.c',
  'output.c',
  'packer.c',
  'recognize.c',
  'reorder.c',
  'sigmf.c',
  'signature.c',
  'sink.c',
  'sniff.c',
  'source.c',
  'wav.c',
)
# Only their headers: each library is loaded when its format is met.
foreach header : ['archive.h', 'jansson.h', 'sndfile.h', 'zlib.h']
  cc.has_header(header, required: true)
endforeach
