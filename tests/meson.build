shared_module('gate', 'gate_backend.c', 'gate_shortcuts.c',
              name_prefix: '',
              dependencies: [proto_dep, libm, cc.find_library('dl')],
              install: true,
              install_dir: tests_dir)

shared_module('stand_in', 'stand_in_backend.c',
              name_prefix: '',
              dependencies: [proto_dep, cc.find_library('dl')],
              install: true,
              install_dir: tests_dir)

if have_cuda
  wraps = []
  foreach call : ['cudaDeviceGetAttribute', 'cudaFuncSetAttribute', 'cudaMemGetInfo',
                  'cudaMemPoolCreate', 'cudaHostRegister', 'cudaHostUnregister',
                  'cudaMemcpyBatchAsync', 'cufftMakePlanMany64']
    wraps += '-Wl,--wrap=' + call
  endforeach
  shared_module('pretending_cuda', cuda_objects,
                custom_target('pretending_cuda.o', input: 'pretending_cuda.cu',
                              output: 'pretending_cuda.o', depfile: 'pretending_cuda.d',
                              command: nvcc_command),
                link_args: cuda_link_args + wraps, install_dir: tests_dir, kwargs: cuda_module)
  shared_module('device_assertion',
                custom_target('device_assertion.o', input: 'device_assertion.cu',
                              output: 'device_assertion.o', depfile: 'device_assertion.d',
                              command: nvcc_command),
                name_prefix: '', dependencies: cudart_dep, install: true, install_dir: tests_dir)
endif

executable('test-proto', 'unit/proto.c', '../daemon/loop/claims.c', '../daemon/log.c',
           dependencies: [proto_dep, dependency('libsystemd')], install: true, install_dir: tests_dir)
executable('test-split', 'unit/split.c', dependencies: proto_dep, install: true,
           install_dir: tests_dir)
executable('test-settings', 'unit/settings.c', '../daemon/config.c', '../daemon/limit.c',
           dependencies: proto_dep, install: true, install_dir: tests_dir)
executable('python-tables', 'python_tables.c',
           dependencies: proto_dep, install: true, install_dir: tests_dir)

library_support = static_library('test-support', 'lib/support.c',
                                 include_directories: root_include, dependencies: libgriddle_dep)
library_users = {}
foreach name : ['counted', 'drafts', 'expressions', 'interruptions', 'jobs', 'outages', 'partings',
                'pieces', 'pipelines', 'resident', 'retries', 'silence', 'strides', 'threads']
  library_users += {'test-' + name: 'lib' / name + '.c'}
endforeach
library_users += {'run-jobs': 'lib/run_jobs.c'}
foreach name : ['first_job', 'sort_table', 'find_tones', 'best_stores']
  library_users += {'example-' + name: '../client/examples' / name + '.c'}
endforeach
foreach name, source : library_users
  executable(name, source, include_directories: root_include, dependencies: libgriddle_dep,
             link_with: library_support, install: true, install_dir: tests_dir,
             install_rpath: tests_rpath)
endforeach

subdir('bench')
subdir('fuzz')
subdir('soak')
