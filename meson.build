project('griddle', 'c', 'cpp',
        version: '0.1.0',
        license: 'MIT',
        meson_version: '>=0.61',
        default_options: ['c_std=gnu11', 'cpp_std=c++17', 'warning_level=2', 'werror=true',
                          'buildtype=debugoptimized', 'b_pie=true'])

fs = import('fs')
cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  '-DGRIDDLE_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wformat=2', '-Wvla', '-Wundef',
  language: 'c')

root_include = include_directories('.')
msgpack = dependency('msgpack-c', 'msgpack')
threads = dependency('threads')
libm = cc.find_library('m')

backend_dir = get_option('libdir') / 'griddle'
tests_dir = get_option('libexecdir') / 'griddle'

# Installed programs find the backends and libgriddle from their own place, so a tree can move.
# Meson leaves a folder absolute only if it is outside the prefix, and up_from then leads to /.
libdir = get_option('libdir')
up_from = {}
libdir_from = {}
foreach dir : [get_option('bindir'), tests_dir]
  leaves_prefix = fs.is_absolute(dir) or fs.is_absolute(libdir)
  base = leaves_prefix ? get_option('prefix') : ''
  steps = []
  foreach part : (base / dir).strip('/').split('/')
    steps += '..'
  endforeach
  up_from += {dir: '/'.join(steps)}
  libdir_from += {dir: up_from[dir] / (base / libdir).strip('/')}
endforeach
backend_dir_from_bin = libdir_from[get_option('bindir')] / 'griddle'
tests_rpath = '$ORIGIN' / libdir_from[tests_dir]

subdir('proto')
subdir('daemon')
subdir('cuda')
subdir('client')
subdir('systemd')
subdir('docs/man')
if get_option('tests')
  subdir('tests')
endif
