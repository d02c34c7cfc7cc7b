public_include = include_directories('include')
install_headers('include/griddle.h')

subdir('lib')
subdir('cli')
subdir('completion')
