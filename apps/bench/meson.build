app_sources += files(
  'bench_command.cpp',
  'ops.cpp',
  'sampler.cpp',
  'workloads.cpp',
)
