proto_sources = files(
  'base/bytes.c', 'base/error.c', 'base/nearest.c', 'base/printable.c',
  'job/access.c', 'job/cost.c', 'job/counted.c', 'job/domain.c', 'job/dtype.c', 'job/expression.c',
  'job/geometry.c', 'job/job.c', 'job/result_evaluated.c', 'job/result_keyed.c', 'job/result_ranked.c',
  'job/name.c', 'job/npy_header.c', 'job/operand.c', 'job/result.c', 'job/split.c',
  'job/split_domain.c', 'job/split_groups.c', 'job/split_parts.c', 'job/strides.c',
  'text/builtins.c', 'text/formula.c', 'text/graph.c', 'text/portions.c', 'text/promotion.c',
  'text/scalar.c', 'text/tokens.c',
  'wire/decode.c', 'wire/expression.c', 'wire/gpu_choice.c', 'wire/job.c', 'wire/message_end.c',
  'wire/operand.c', 'wire/options.c', 'wire/paths.c', 'wire/read.c', 'wire/rings.c',
  'wire/timing.c', 'wire/write.c')
proto_lib = static_library('proto', proto_sources,
                           include_directories: root_include,
                           dependencies: msgpack,
                           gnu_symbol_visibility: 'hidden',
                           pic: true)
proto_dep = declare_dependency(link_with: proto_lib,
                               include_directories: root_include,
                               dependencies: msgpack)
