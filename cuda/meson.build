nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
have_cuda = nvcc.found()
if not have_cuda
  subdir_done()
endif

# packaging/cuda.sh knows these two as well. The kernels need Volta's threads, which wait for each
# other within a warp.
oldest_release = '12.0'
oldest_arch = 70

release = run_command(nvcc, '--version', check: true).stdout().split('release ')[1].split(',')[0]
if release.version_compare('<' + oldest_release)
  problem = 'The CUDA backend needs CUDA @0@ or later, and @1@ is from CUDA @2@.'.format(
    oldest_release, nvcc.full_path(), release)
  error(problem, 'Put a newer nvcc on the PATH, or build with -Dcuda=disabled.')
endif

# Each nvcc refuses a GCC that came out after it, but an older one may be installed too.
trial = ['-E', '-x', 'cu', '/dev/null', '-o', '/dev/null']
default_trial = run_command(nvcc, trial, check: false)
has_host_compiler = default_trial.returncode() == 0
host_compiler = []
foreach version : ['15', '14', '13', '12', '11']
  if not has_host_compiler
    host_compiler = ['-ccbin=g++-' + version]
    has_host_compiler = run_command(nvcc, host_compiler, trial, check: false).returncode() == 0
  endif
endforeach
if not has_host_compiler
  error('nvcc works with no C++ compiler here; install g++-12, which it accepts. It says:',
        default_trial.stderr())
endif

# nvcc runs as a custom target: meson's own CUDA language misses changes to headers.
nvcc_command = [nvcc, host_compiler, '-std=c++17', '-O3', '-Werror=all-warnings',
                '-Xcompiler=-fPIC,-fvisibility=hidden,-Wall,-Wextra,-Werror',
                '-Xcompiler=-Wno-missing-field-initializers',
                '-Xfatbin=-compress-all',
                '-DGRIDDLE_VERSION="@0@"'.format(meson.project_version()),
                '-I' + meson.project_source_root(),
                '-I' + meson.project_source_root() / 'client/include']

# A GPU runs the machine code of an earlier one with its major number, as sm_89 does sm_80's. For
# any other, the driver compiles the newest PTX that is not newer than the GPU.
known = run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
archs = get_option('gpu_archs')
ptx_archs = archs
if archs == ['release']
  archs = []
  foreach arch : ['75', '80', '90', '100', '120']
    if 'sm_' + arch in known
      archs += arch
    endif
  endforeach
  ptx_archs = [archs[0], archs[-1]]
endif
foreach arch : archs
  # As in 90a, a letter may follow the number.
  number = arch.strip('af')
  if 'sm_' + number not in known
    error('gpu_archs has @0@, but CUDA @1@ builds only for:'.format(arch, release), ' '.join(known))
  elif number.to_int() < oldest_arch
    error('gpu_archs has @0@, but the kernels need sm_@1@ or later'.format(arch, oldest_arch))
  endif
  nvcc_command += '-gencode=arch=compute_@0@,code=sm_@0@'.format(arch)
endforeach
foreach arch : ptx_archs
  nvcc_command += '-gencode=arch=compute_@0@,code=compute_@0@'.format(arch)
endforeach
nvcc_command += ['-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@']

# dependency('cuda') would add the shared cudart. Only nvcc knows where its own libraries are: it
# may be a link or a distribution's script, on a machine that has other toolkits too.
dry_run = run_command(nvcc, host_compiler, '--dryrun', trial, check: true).stderr()
candidates = []
foreach word : dry_run.split('LIBRARIES=')[-1].split('\n')[0].split('-L')
  candidates += word.strip(' "')
endforeach
toolkit_libdirs = []
foreach dir : candidates + [fs.parent(fs.parent(nvcc.full_path())) / 'lib']
  if toolkit_libdirs == [] and fs.is_absolute(dir) and fs.exists(dir / 'libcudart_static.a')
    toolkit_libdirs = [dir]
  endif
endforeach
cudart_dep = [cc.find_library('cudart_static', dirs: toolkit_libdirs), cc.find_library('stdc++'),
              cc.find_library('dl'), cc.find_library('rt'), threads, libm]
cufft_dep = cc.find_library('cufft', dirs: toolkit_libdirs)

# The interpreter dispatches through a table where nvcc can make one, which older releases cannot.
interpreting_sources = ['map/map', 'map/select', 'reduce/evaluated']
has_jump_tables = '--jump-table-density' in run_command(nvcc, '--help', check: true).stdout()

cuda_objects = []
# The slowest to compile come first.
foreach source : [
  'map/map', 'map/select', 'map/nonzero', 'map/plain_select', 'map/translate',
  'reduce/evaluated', 'reduce/plain',
  'scatter/deposit', 'group/hash', 'group/runs',
  'sort/floats', 'sort/integers', 'sort/order', 'runtime/batch', 'scan/rows', 'fft/sweeps',
  'sort/stable', 'sort/partition', 'sort/merge', 'scan/columns',
  'fft/convert', 'fft/convolve', 'fft/fft', 'fft/frames', 'fft/line_fft', 'fft/short_spectrum',
  'move/box_plan', 'move/boxes', 'move/gather', 'move/gather_parts', 'move/interval',
  'move/search', 'move/strided', 'move/take', 'move/transfer',
  'reduce/plan', 'reduce/reduce',
  'runtime/backend', 'runtime/check', 'runtime/items', 'runtime/memory',
  'scan/keys', 'scan/scan', 'scan/tile_status', 'scan/walks',
  'sort/choice', 'sort/halves', 'sort/ranks', 'sort/ties',
  'top/narrowing', 'top/quantile', 'top/top',
]
  name = source.underscorify()
  options = has_jump_tables and source in interpreting_sources ? ['--jump-table-density=50'] : []
  cuda_objects += custom_target(name + '.o', input: source + '.cu', output: name + '.o',
                                depfile: name + '.d', command: nvcc_command + options)
endforeach

cuda_module = {
  'name_prefix': '',
  'dependencies': [proto_dep, cudart_dep, cufft_dep],
  'install': true,
  'install_rpath': get_option('toolkit_rpath') ? ':'.join(toolkit_libdirs) : '',
}
cuda_link_args = ['-Wl,--no-undefined', '-Wl,--exclude-libs,ALL']
shared_module('cuda', cuda_objects,
              link_args: cuda_link_args, install_dir: backend_dir, kwargs: cuda_module)
