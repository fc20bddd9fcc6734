op_catalogue = declare_dependency(
  include_directories: '..',
  link_with: static_library('orrery-op-catalogue', 'catalogue.cpp', include_directories: '..',
                            dependencies: orrery_core, override_options: ['optimization=1']))
app_sources += files('selftest_command.cpp')
