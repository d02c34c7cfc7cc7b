project('griddle', 'c',
        version: '0.1.0',
        license: 'MIT',
        meson_version: '>=0.61',
        default_options: ['c_std=gnu11', 'warning_level=2', 'werror=true',
                          'buildtype=debugoptimized', 'b_pie=true'])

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
up_from = {}
foreach dir : [get_option('bindir'), tests_dir]
  steps = []
  foreach part : dir.split('/')
    steps += '..'
  endforeach
  up_from += {dir: '/'.join(steps)}
endforeach
backend_dir_from_bin = up_from[get_option('bindir')] / backend_dir
tests_rpath = '$ORIGIN' / up_from[tests_dir] / get_option('libdir')

subdir('proto')
subdir('daemon')
subdir('cuda')
subdir('client')
subdir('systemd')
subdir('docs/man')
if get_option('tests')
  subdir('tests')
endif
