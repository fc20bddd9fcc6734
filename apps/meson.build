app_common_library = static_library('orrery-app-common', files(
    'common/command.cpp',
    'common/contours.cpp',
    'common/figure.cpp',
    'common/interrupt.cpp',
    'common/json.cpp',
    'common/options.cpp',
    'common/output_lock.cpp',
    'common/progress.cpp',
    'common/report.cpp',
    'common/run_folder.cpp',
    'common/sweep.cpp',
    'common/workspace.cpp',
  ),
  cpp_args: '-DORRERY_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [orrery_core, fmt, dependency('CLI11', include_type: 'system'), dependency('nlohmann_json')],
  # None of it is hot, and CLI11 and nlohmann-json compile in half the time.
  override_options: ['optimization=1'])
app_common = declare_dependency(link_with: app_common_library, include_directories: '.',
                                dependencies: [orrery_core, fmt])

app_sources = files('main.cpp')
subdir('bench')
subdir('circumbinary')
subdir('gw')
subdir('lagrangian')
subdir('selftest')

# The CUDA, MPI and Ceres modules are found by the run path. Installing removes the folders in `build_rpath` from it.
module_folders = [meson.project_build_root() / 'libcore/cuda', meson.project_build_root() / 'libcore/mpi']
orrery = executable('orrery', app_sources,
                    dependencies: [app_common, app_gw, op_catalogue, orrery_identification, orrery_ml, orrery_physics, xsimd],
                    link_depends: [cuda_module, mpi_module], build_rpath: ':'.join(module_folders),
                    install_rpath: '$ORIGIN/..' / get_option('libdir'), install: true)
