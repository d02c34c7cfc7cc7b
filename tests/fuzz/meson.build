# tests/fuzz/run builds these with clang. Other builds only list them, which is enough for clang-tidy.

# As archives, from which the linker takes no main, since libFuzzer has brought one.
cli_parts = static_library('cli-parts', objects: griddle_cli.extract_all_objects(recursive: false),
                           build_by_default: false)
daemon_parts = static_library('daemon-parts',
                              objects: griddled.extract_all_objects(recursive: false),
                              build_by_default: false)

fuzz_files = declare_dependency(sources: 'files.c', link_args: '-Wl,--wrap=read')
fuzz_cli = declare_dependency(sources: 'reading.c', link_with: cli_parts,
                              include_directories: cli_include,
                              dependencies: [fuzz_files, griddle_internal_dep])
fuzz_daemon = declare_dependency(
  link_with: daemon_parts,
  dependencies: [fuzz_files, proto_dep, threads, dependency('libuv'), dependency('libsystemd')])
fuzz_served = declare_dependency(
  sources: ['mutator.c', 'served.c', '../../daemon/main.c'],
  compile_args: ['-Dmain=griddled_main', '-Wno-missing-prototypes',
                 '-DFUZZ_BACKEND_DIR="@0@"'.format(meson.project_build_root() / 'daemon/cpu')],
  dependencies: fuzz_daemon)

foreach name, parts : {'binary': fuzz_cli, 'text': fuzz_cli,
                       'formula': proto_dep, 'settings': fuzz_daemon, 'messages': fuzz_served}
  executable('fuzz-' + name, name + '.c', dependencies: parts, link_args: '-fsanitize=fuzzer',
             export_dynamic: true, build_by_default: false)
endforeach
