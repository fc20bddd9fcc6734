# Everything here but `module` is plain C++, and is built with or without the toolkit.
core_sources += files(
  'code.cpp',
  'compiler.cpp',
  'device.cpp',
  'fused_kernel.cpp',
  'fusion.cpp',
  'method.cpp',
  'plan.cpp',
  'program.cpp',
  'routine_kernel.cpp',
)
core_private += dependency('dl')

# The device's library, as one string for compiler.cpp to include.
core_sources += custom_target(output: 'library.inc', capture: true, command: [embed_for_nvrtc, '@INPUT@'], input: [
  'kernels/standard.hpp',
  'kernels/math.hpp',
  '../include/orrery/core/philox.hpp',
  '../graph/polygamma.hpp',
  '../graph/functors.hpp',
  'kernels/elements.hpp',
  'kernels/routines.hpp',
])

cuda_toolkit = dependency('cuda', version: '>=13', modules: ['cublas', 'nvrtc'], include_type: 'system',
                          required: get_option('cuda'))
configure_file(input: 'options.hpp.in', output: 'options.hpp', configuration: {'has_module': cuda_toolkit.found().to_string()})
summary('CUDA back end', cuda_toolkit.found(), bool_yn: true)

cuda_module = []
cuda_link_arguments = []
if cuda_toolkit.found()
  # It is not linked to the driver, which a build machine need not have.
  cuda_module = shared_module('orrery-cuda', 'module/driver.cpp', 'module/memory.cpp', dependencies: cuda_toolkit,
                              include_directories: ['..', '../include'], gnu_symbol_visibility: 'hidden', install: true)
  cuda_link_arguments = ['-Wl,-rpath,' + meson.current_build_dir()]
endif
