proto_sources = files('access.c', 'bytes.c', 'dtype.c', 'error.c', 'frame.c', 'geometry.c', 'gpu_choice.c', 'job.c', 'job_options.c', 'job_result.c', 'job_wire.c', 'name.c', 'npy_header.c', 'paths.c', 'rings.c', 'slabs.c', 'timing.c', 'wire_decode.c', 'wire_read.c', 'wire_write.c')
proto_lib = static_library('proto', proto_sources,
                           include_directories: root_include,
                           dependencies: msgpack,
                           gnu_symbol_visibility: 'hidden',
                           pic: true)
proto_dep = declare_dependency(link_with: proto_lib,
                               include_directories: root_include,
                               dependencies: msgpack)
