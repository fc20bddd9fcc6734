core_sources = files(
  'cpu/threads.cpp',
  'tensor/dtype.cpp',
  'tensor/layout.cpp',
  'tensor/shape.cpp',
  'tensor/tensor.cpp',
)
core_private = [eigen, fmt, tbb, xsimd, cpp.find_library('tbbmalloc')]
subdir('io')

core_include = include_directories('include')
core_library = library('orrery-core', core_sources, include_directories: core_include, dependencies: core_private,
                       install: true)
orrery_core = declare_dependency(link_with: core_library, include_directories: core_include)
meson.override_dependency('orrery-core', orrery_core)
