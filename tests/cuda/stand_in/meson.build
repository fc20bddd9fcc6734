compile_for_gpus = executable('compile-for-gpus', 'compile_for_gpus.cpp', dependencies: cuda_toolkit, build_by_default: false,
                              override_options: test_options)
stand_in_sources = files('blas.cpp', 'compiler.cpp', 'driver.cpp', 'kernels.cpp')
stand_in = shared_library('cuda', stand_in_sources, soversion: '1', include_directories: '../..', build_by_default: false,
                          cpp_args: ['-DORRERY_HOST_COMPILER="@0@"'.format(cpp.cmd_array()[-1]),
                                     '-DORRERY_COMPILE_FOR_GPUS="@0@"'.format(compile_for_gpus.full_path()),
                                     '-DORRERY_HOST_CUDA="@0@"'.format(meson.current_source_dir() / 'host_cuda.hpp')],
                          dependencies: [cuda_toolkit.partial_dependency(compile_args: true), dependency('dl'), boost_context],
                          link_depends: compile_for_gpus, override_options: ['optimization=2'])

# `on_stand_in COMMAND...` runs any command with it.
on_stand_in = configure_file(input: 'on-stand-in.in', output: 'on-stand-in', configuration: {
  'folder': meson.current_build_dir(),
  'module_folder': fs.parent(cuda_module.full_path()),
  'sources': meson.current_source_dir(),
  'asan': run_command(cpp.cmd_array(), '-print-file-name=libasan.so', check: true).stdout().strip(),
})
