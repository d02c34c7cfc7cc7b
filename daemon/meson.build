griddled = executable('griddled',
  'config.c', 'device.c', 'listener.c', 'log.c', 'main.c', 'plan_helper.c', 'plan_list.c', 'warm.c',
  'work.c',
  'engine/chores.c', 'engine/engine.c', 'engine/fault.c', 'engine/plan_cache.c',
  'engine/planning.c', 'engine/quota.c', 'engine/run_batch.c', 'engine/run_pipeline.c',
  'engine/run_whole.c', 'engine/schedule.c', 'engine/station.c', 'engine/worker.c',
  'loop/admit_jobs.c', 'loop/admit_memory.c', 'loop/claims.c', 'loop/conn.c', 'loop/dispatch.c',
  'loop/names.c', 'loop/name_calls.c', 'loop/request.c', 'loop/order.c', 'loop/regions.c',
  'loop/reply.c', 'loop/server.c', 'loop/spin.c', 'loop/status.c',
  'lower/batchable.c', 'lower/builder.c', 'lower/cut.c', 'lower/fft.c', 'lower/frame.c',
  'lower/gather.c', 'lower/general_fft.c', 'lower/piece.c', 'lower/program.c', 'lower/scan.c',
  'lower/sort.c', 'lower/spectrum.c',
  c_args: '-DBACKEND_DIR_FROM_BIN="@0@"'.format(backend_dir_from_bin),
  dependencies: [proto_dep, threads, libm, dependency('libuv'), dependency('libsystemd'),
                 cc.find_library('dl')],
  install: true)

subdir('cpu')
