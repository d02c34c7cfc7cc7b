cli_include = include_directories('.')
cli_sources = []
# Each folder includes only those before it.
subdir('util')
subdir('format')
subdir('text')
subdir('plot')
subdir('run')
subdir('args')
subdir('commands')

# libgriddle and the C++ library's two conversions are linked in, because each shared library adds to
# a start that takes about 1 ms in all.
griddle_cli = executable('griddle', cli_sources,
                         dependencies: [griddle_internal_dep, cairo_headers, threads,
                                        cc.find_library('dl')],
                         link_args: ['-static-libstdc++', '-static-libgcc', '-Wl,--gc-sections'],
                         install: true)
