app_sources += files(
  'bench_command.cpp',
  'ops.cpp',
  'peak.cpp',
  'programs.cpp',
  'sampler.cpp',
  'time_fit.cpp', 'workloads.cpp',
)
