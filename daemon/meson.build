griddled = executable('griddled',
  'config.c', 'device.c', 'listener.c', 'log.c', 'main.c', 'warm.c', 'work.c',
  'engine/chores.c', 'engine/engine.c', 'engine/fault.c', 'engine/plan_cache.c', 'engine/quota.c',
  'engine/schedule.c', 'engine/station.c', 'engine/worker.c',
  'loop/admit_jobs.c', 'loop/admit_memory.c', 'loop/conn.c', 'loop/dispatch.c', 'loop/names.c',
  'loop/name_calls.c', 'loop/request.c', 'loop/order.c', 'loop/regions.c',
  'loop/reply.c', 'loop/server.c', 'loop/status.c',
  'lower/builder.c', 'lower/fft.c', 'lower/gather.c', 'lower/program.c', 'lower/scan.c',
  'lower/sort.c', 'lower/spectrum.c',
  c_args: '-DBACKEND_DIR_FROM_BIN="@0@"'.format(backend_dir_from_bin),
  dependencies: [proto_dep, threads, libm, dependency('libuv'), dependency('libsystemd'),
                 cc.find_library('dl')],
  install: true)

subdir('cpu')
