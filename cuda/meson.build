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

# A GPU runs the machine code of an earlier one with its major number, as sm_89 does sm_80's. For
# any other, the driver compiles the newest PTX that is not newer than the GPU.
archs = get_option('gpu_archs')
ptx_archs = [archs[-1]]
if archs == ['release']
  known = run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
  archs = []
  foreach arch : ['75', '80', '90', '100', '120']
    if 'sm_' + arch in known
      archs += arch
    endif
  endforeach
  ptx_archs = [archs[0], archs[-1]]
endif
foreach arch : archs
  nvcc_command += '-gencode=arch=compute_@0@,code=sm_@0@'.format(arch)
endforeach
foreach arch : ptx_archs
  nvcc_command += '-gencode=arch=compute_@0@,code=compute_@0@'.format(arch)
endforeach
nvcc_command += ['-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@']

# dependency('cuda') would add the shared cudart. A distribution's toolkit needs no folder named.
toolkit = fs.parent(fs.parent(nvcc.full_path()))
toolkit_libdirs = []
foreach dir : [toolkit / 'lib64', toolkit / 'lib', '/usr/local/cuda/lib64']
  if toolkit_libdirs == [] and fs.exists(dir / 'libcudart_static.a')
    toolkit_libdirs = [dir]
  endif
endforeach
cudart_dep = [cc.find_library('cudart_static', dirs: toolkit_libdirs), cc.find_library('stdc++'),
              cc.find_library('dl'), cc.find_library('rt'), threads, libm]
cufft_dep = cc.find_library('cufft', dirs: toolkit_libdirs)

cuda_objects = []
# The slowest to compile come first.
foreach name : ['sort_floats', 'sort_integers', 'sort_order', 'batch', 'scan', 'sort_partition',
                'sort_merge', 'fold', 'short_fft', 'short_spectrum', 'sort_ties',
                'sort_ranks', 'gather', 'interval', 'check', 'items', 'fft', 'transfer',
                'ledger', 'backend']
  cuda_objects += custom_target(name + '.o', input: name + '.cu', output: name + '.o',
                                depfile: name + '.d', command: nvcc_command)
endforeach

shared_module('cuda', cuda_objects,
              name_prefix: '',
              dependencies: [proto_dep, cudart_dep, cufft_dep],
              link_args: ['-Wl,--no-undefined', '-Wl,--exclude-libs,ALL'],
              install: true,
              install_rpath: get_option('toolkit_rpath') ? ':'.join(toolkit_libdirs) : '',
              install_dir: backend_dir)
