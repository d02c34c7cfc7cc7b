lib_objects = static_library('griddle-internal',
  'abi.c', 'conn.c', 'copier.c', 'cut.c', 'discover.c', 'drafts.c', 'greeting.c', 'headroom.c',
  'interrupt.c', 'job.c', 'memory.c', 'names.c', 'owner_mark.c', 'parting.c', 'pieces.c',
  'pollable.c', 'receive.c', 'retry.c', 'run.c', 'send.c', 'socket_owner.c', 'staging.c',
  'status.c', 'task_memory.c', 'tasks.c', 'transport.c', 'undo.c', 'window.c',
  include_directories: public_include,
  dependencies: [proto_dep, threads],
  gnu_symbol_visibility: 'hidden',
  pic: true)

# The CLI links this: a shared library more would slow every start.
griddle_internal_dep = declare_dependency(link_with: lib_objects,
                                          include_directories: public_include,
                                          dependencies: [proto_dep, threads])

version_script = meson.current_source_dir() / 'libgriddle.map'
libgriddle = shared_library('griddle',
  link_whole: lib_objects,
  dependencies: [proto_dep, threads],
  link_args: '-Wl,--version-script=' + version_script,
  link_depends: version_script,
  version: meson.project_version(),
  soversion: '0',
  install: true)
libgriddle_dep = declare_dependency(link_with: libgriddle, include_directories: public_include)

custom_target('libgriddle.a',
  input: [lib_objects, proto_lib],
  output: 'libgriddle.a',
  command: [find_program('make-static-library'), '@OUTPUT@', '@INPUT@'],
  install: true,
  install_dir: get_option('libdir'))

import('pkgconfig').generate(
  name: 'griddle',
  filebase: 'griddle',
  description: 'Run scan, sort, gather and FFT jobs on a warm GPU',
  version: meson.project_version(),
  libraries: ['-L${libdir}', '-lgriddle'],
  libraries_private: ['-l' + (msgpack.name() == 'msgpack' ? 'msgpackc' : 'msgpack-c'), '-pthread'])
