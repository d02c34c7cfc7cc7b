# The layers, from the bottom; see reconnecting/conn.h.
lib_objects = static_library('griddle-internal',
  'transport/discover.c', 'transport/errors.c', 'transport/link.c', 'transport/memfd.c',
  'transport/pollable.c', 'transport/socket_owner.c',
  'requests/hello.c', 'requests/requests.c',
  'memory/copier.c', 'memory/headroom.c', 'memory/ordinary.c', 'memory/region.c',
  'memory/staging_buffer.c', 'memory/undo.c',
  'tasks/cut.c', 'tasks/drafts.c', 'tasks/ending.c', 'tasks/exchange.c', 'tasks/failure.c',
  'tasks/ids.c', 'tasks/interrupt.c', 'tasks/parts.c', 'tasks/pieces.c', 'tasks/queue.c',
  'tasks/receive.c', 'tasks/send.c', 'tasks/slot_request.c', 'tasks/slots.c',
  'tasks/staging.c', 'tasks/strided.c', 'tasks/task.c',
  'tasks/task_pool.c', 'tasks/tasks.c',
  'reconnecting/entry.c', 'reconnecting/greeting.c', 'reconnecting/owner_mark.c',
  'reconnecting/parting.c', 'reconnecting/progress.c', 'reconnecting/recovery.c',
  'reconnecting/retry.c',
  'public/abi.c', 'public/connection.c', 'public/describe.c', 'public/job_fields.c',
  'public/job_formula.c', 'public/job_import.c', 'public/job_task.c', 'public/memory.c',
  'public/names.c', 'public/run.c', 'public/status.c',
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
  description: 'Run array jobs on a warm GPU',
  version: meson.project_version(),
  libraries: ['-L${libdir}', '-lgriddle'],
  libraries_private: ['-l' + (msgpack.name() == 'msgpack' ? 'msgpackc' : 'msgpack-c'), '-pthread'])
