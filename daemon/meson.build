# Pipelined small jobs are bound by the loop thread's many short calls. Optimizing across files
# takes an eighth off them (H200, small-interval), so the daemon has its own build of proto.
is_optimized = get_option('optimization') in ['2', '3'] and get_option('b_sanitize') == 'none'
whole_program = is_optimized and cc.get_id() == 'gcc' ? ['-O3', '-flto=auto'] : []

griddled = executable('griddled',
  whole_program == [] ? [] : proto_sources,
  'config.c', 'device.c', 'exit_deadline.c', 'folders.c', 'limit.c', 'listener.c', 'log.c',
  'main.c', 'pinned.c', 'plan_helper.c', 'plan_list.c', 'warm.c', 'work.c',
  'engine/background.c', 'engine/engine.c', 'engine/fault.c', 'engine/lane_state.c',
  'engine/parking.c', 'engine/planning.c', 'engine/pool.c', 'engine/progress.c', 'engine/queue.c',
  'engine/quota.c', 'engine/run_batch.c', 'engine/run_pipeline.c', 'engine/run_whole.c',
  'engine/schedule.c', 'engine/shortage.c', 'engine/sizing.c', 'engine/undo.c', 'engine/worker.c',
  'loop/accept.c', 'loop/account.c', 'loop/admit_jobs.c', 'loop/admit_memory.c', 'loop/audit.c',
  'loop/claims.c', 'loop/conn.c', 'loop/descriptors.c', 'loop/dispatch.c', 'loop/job_check.c',
  'loop/latency.c', 'loop/loading.c', 'loop/name_calls.c', 'loop/names.c', 'loop/order.c',
  'loop/reach.c', 'loop/recheck.c', 'loop/records.c', 'loop/regions.c', 'loop/reply.c',
  'loop/request.c', 'loop/saving.c', 'loop/server.c', 'loop/slices.c', 'loop/socket_read.c',
  'loop/spin.c', 'loop/status.c', 'loop/stop.c', 'loop/stop_call.c', 'loop/transfers.c',
  'loop/watchdog.c',
  'lower/batchable.c', 'lower/builder.c', 'lower/cut.c', 'lower/evaluate.c',
  'lower/family.c', 'lower/operands.c',
  'lower/piece.c', 'lower/plan_cache.c', 'lower/program.c', 'lower/strided.c', 'lower/warmer.c',
  'lower/widen.c',
  'lower/ops/copy.c', 'lower/ops/fft.c', 'lower/ops/fft_general.c', 'lower/ops/gather.c',
  'lower/ops/interval.c', 'lower/ops/scan.c', 'lower/ops/search.c',
  'lower/ops/sort.c', 'lower/ops/spectrum.c', 'lower/ops/zeros.c',
  'lower/ops/map.c',
  'lower/ops/reduce.c', 'lower/ops/reduce_axes.c',
  'lower/ops/select.c',
  'lower/ops/scatter.c',
  'lower/ops/top.c',
  'lower/ops/group.c', 'lower/ops/group_batched.c', 'lower/ops/group_hashed.c',
  'lower/ops/group_parts.c', 'lower/ops/group_sorted.c', 'lower/ledger.c',
  'store/index.c', 'store/mover.c', 'store/state_folder.c', 'store/witness.c',
  c_args: [whole_program, '-DBACKEND_DIR_FROM_BIN="@0@"'.format(backend_dir_from_bin)],
  link_args: whole_program,
  dependencies: [proto_dep, threads, libm, dependency('libuv'), dependency('libsystemd'),
                 cc.find_library('dl')],
  install: true)

subdir('cpu')
