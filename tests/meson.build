boost_test = dependency('boost', modules: ['unit_test_framework'], required: get_option('tests'))
if not boost_test.found() or not cpp.check_header('ceres/jet.h', dependencies: eigen, required: get_option('tests'))
  subdir_done()
endif

# Tests spend their time in the libraries, so they are compiled for a quick build.
test_options = ['optimization=0']
test_main = static_library('test-main', 'main.cpp', dependencies: boost_test, build_by_default: false,
                           override_options: test_options)
test_support = declare_dependency(link_with: test_main, include_directories: '.', dependencies: [boost_test, fmt],
                                  compile_args: '-DORRERY_TESTS="@0@"'.format(meson.current_source_dir()))

# Open MPI would refuse a container's root user, and more ranks than cores.
mpirun_environment = {'OMPI_ALLOW_RUN_AS_ROOT': '1', 'OMPI_ALLOW_RUN_AS_ROOT_CONFIRM': '1',
                      'OMPI_MCA_rmaps_base_oversubscribe': '1'}

subdir('core')
subdir('io')
subdir('physics')
subdir('ml')
subdir('apps')
subdir('gw')
subdir('cuda')
subdir('docs')
subdir('faults')
subdir('fuzz')
subdir('packaging')

subproject('kepler')
