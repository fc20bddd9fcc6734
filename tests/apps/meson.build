app_tests = executable('app-tests',
                       files('common_test.cpp', 'predict_test.cpp', 'program.cpp', 'ranks_test.cpp', 'simulate_test.cpp',
                             'train_test.cpp'),
                       cpp_args: '-DORRERY_PROGRAM="@0@"'.format(orrery.full_path()),
                       dependencies: [app_common, orrery_physics, test_support], build_by_default: false,
                       override_options: test_options)
foreach suite : ['every_command', 'simulate', 'predict', 'train', 'reproduce', 'published']
  test('apps-' + suite, app_tests, args: '--run_test=' + suite, depends: orrery, workdir: meson.project_source_root(),
       timeout: 300)
endforeach

test('apps-lagrangian',
     executable('lagrangian-tests', files('lagrangian_test.cpp', 'program.cpp'),
                cpp_args: '-DORRERY_PROGRAM="@0@"'.format(orrery.full_path()),
                dependencies: [app_common, orrery_physics, test_support], build_by_default: false,
                override_options: test_options),
     depends: orrery, timeout: 600)

if mpi.found()
  test('apps-ranks', app_tests, args: '--run_test=two_ranks', depends: orrery, env: mpirun_environment, timeout: 300)
endif
