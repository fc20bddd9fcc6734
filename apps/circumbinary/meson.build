app_sources += files(
  'simulate_command.cpp',
  'simulation.cpp',
  'systems.cpp',
)
