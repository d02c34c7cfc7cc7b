# griddle-bench, which finds the daemon, the CLI and its baselines from its own place in the tree.
bench_common_dep = declare_dependency(
  link_with: static_library('bench-common', 'npy.c', 'reference.c', 'sample.c', 'work.c',
                            include_directories: root_include),
  include_directories: root_include,
  dependencies: libm)

executable('griddle-bench',
           'cases.c', 'main.c', 'measure_cli.c', 'measure_host.c', 'private_daemon.c', 'process.c',
           'report.c', 'scratch.c',
           c_args: '-DBIN_DIR_FROM_BENCH="@0@"'.format(up_from[tests_dir] / get_option('bindir')),
           dependencies: [bench_common_dep, libgriddle_dep],
           install: true, install_dir: tests_dir, install_rpath: tests_rpath)

if have_cuda
  subdir('baseline')
endif
