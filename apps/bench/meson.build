app_sources += files(
  'bench_command.cpp',
  'sampler.cpp',
  'workloads.cpp',
)
