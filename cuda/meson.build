nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
have_cuda = nvcc.found()
if not have_cuda
  subdir_done()
endif

# nvcc runs as a custom target: meson's own CUDA language misses changes to headers.
nvcc_command = [nvcc, '-std=c++17', '-O3', '-Werror=all-warnings',
                '-Xcompiler=-fPIC,-fvisibility=hidden,-Wall,-Wextra,-Werror',
                '-Xcompiler=-Wno-missing-field-initializers',
                '-DGRIDDLE_VERSION="@0@"'.format(meson.project_version()),
                '-I' + meson.project_source_root(),
                '-I' + meson.project_source_root() / 'client/include']
foreach arch : get_option('gpu_archs')
  nvcc_command += '-gencode=arch=compute_@0@,code=sm_@0@'.format(arch)
endforeach
nvcc_command += ['-gencode=arch=compute_@0@,code=compute_@0@'.format(get_option('gpu_archs')[-1]),
                 '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@']

cudart_dep = [dependency('cuda', modules: ['cudart_static']), cc.find_library('stdc++'),
              cc.find_library('dl'), cc.find_library('rt'), threads, libm]
cufft_dep = dependency('cuda', modules: ['cudart_static', 'cufft'])

cuda_objects = []
# The slowest to compile come first.
foreach name : ['sort_floats', 'sort_integers', 'sort_order', 'scan', 'gather', 'convert', 'fft',
                'backend']
  cuda_objects += custom_target(name + '.o', input: name + '.cu', output: name + '.o',
                                depfile: name + '.d', command: nvcc_command)
endforeach

shared_module('cuda', cuda_objects,
              name_prefix: '',
              dependencies: [proto_dep, cudart_dep, cufft_dep],
              link_args: ['-Wl,--no-undefined', '-Wl,--exclude-libs,ALL'],
              install: true,
              install_dir: backend_dir)
