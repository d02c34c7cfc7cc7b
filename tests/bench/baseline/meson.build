# The CUDA programs that Griddle is compared with.
baseline_kernels = custom_target('baseline-kernels', input: 'kernels.cu', output: 'kernels.o',
                                 depfile: 'kernels.d', command: nvcc_command)

baselines = {
  'one-shot-scan': [['one_shot.c', 'one_shot_scan.c', baseline_kernels], []],
  'one-shot-sort': [['one_shot.c', 'one_shot_sort.c', baseline_kernels], []],
  'one-shot-fft': [['one_shot.c', 'one_shot_fft.c'], [cufft_dep]],
  'in-process': [['device.c', 'in_process.c', 'in_process_compiles.c', 'in_process_copies.c',
                  'in_process_interval.c', 'in_process_launches.c', 'in_process_plans.c',
                  baseline_kernels], [cufft_dep]],
}
foreach name, sources_and_libraries : baselines
  executable('bench-' + name, sources_and_libraries[0],
             dependencies: [bench_common_dep, cudart_dep, sources_and_libraries[1]],
             install: true, install_dir: tests_dir)
endforeach

shared_module('bench-resident',
              custom_target('baseline-resident', input: 'resident.cu', output: 'resident.o',
                            depfile: 'resident.d', command: nvcc_command),
              custom_target('baseline-resident-cub', input: 'resident_cub.cu',
                            output: 'resident_cub.o', depfile: 'resident_cub.d',
                            command: nvcc_command),
              name_prefix: '', dependencies: [cudart_dep, cufft_dep],
              link_args: ['-Wl,--no-undefined', '-Wl,--exclude-libs,ALL'],
              install: true, install_dir: tests_dir)
