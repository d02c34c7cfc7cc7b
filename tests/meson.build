shared_module('gate', 'gate_backend.c',
              name_prefix: '',
              dependencies: [proto_dep, cc.find_library('dl')],
              install: true,
              install_dir: tests_dir)

subdir('bench')
