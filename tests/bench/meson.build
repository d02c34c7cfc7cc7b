# griddle-bench, which finds the daemon, the CLI and its baselines from its own place in the tree.
bench_common_dep = declare_dependency(
  link_with: static_library('bench-common', 'crowd.c', 'npy.c', 'parallel.c', 'reference.c',
                            'sample.c', 'team.c', 'unseen.c', 'unseen_maps.c', 'work.c',
                            include_directories: root_include),
  include_directories: root_include,
  dependencies: [libm, threads])

executable('griddle-bench',
           'baseline.c', 'cases.c', 'client.c', 'main.c', 'measure_beside_chain.c',
           'measure_cancel.c', 'measure_chain.c', 'measure_cli.c', 'measure_crowd.c',
           'measure_host.c', 'measure_interval.c', 'measure_neighbour.c', 'measure_unseen.c',
           'neighbours.c', 'private_daemon.c', 'process.c', 'report.c', 'scratch.c',
           'kernel/cases.c', 'kernel/check.c', 'kernel/formula_check.c', 'kernel/griddle_side.c',
           'kernel/random_items.c', 'kernel/report.c', 'kernel/rig.c',
           'kernel/weighted_total.c', 'kernel/work.c',
           c_args: '-DBIN_DIR_FROM_BENCH="@0@"'.format(up_from[tests_dir] / get_option('bindir')),
           dependencies: [bench_common_dep, libgriddle_dep, cc.find_library('dl')],
           install: true, install_dir: tests_dir, install_rpath: tests_rpath)

if have_cuda
  subdir('baseline')
endif
