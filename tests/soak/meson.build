executable('griddle-soak',
           'exact.c', 'fourier.c', 'items.c', 'main.c', 'pipelines.c', 'problem.c', 'task.c',
           'totals.c', 'worker.c',
           include_directories: root_include, dependencies: [libgriddle_dep, libm],
           install: true, install_dir: tests_dir, install_rpath: tests_rpath)
