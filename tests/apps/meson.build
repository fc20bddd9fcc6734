app_tests = executable('app-tests',
                       files('common_test.cpp', 'faults_test.cpp', 'predict_test.cpp', 'program.cpp', 'ranks_test.cpp',
                             'real_systems_test.cpp', 'simulate_test.cpp', 'train_test.cpp'),
                       cpp_args: '-DORRERY_PROGRAM="@0@"'.format(orrery.full_path()),
                       dependencies: [app_common, orrery_physics, test_support], build_by_default: false,
                       override_options: test_options)
foreach suite : ['every_command', 'faults', 'simulate', 'predict', 'real_systems', 'train', 'reproduce', 'published']
  test('apps-' + suite, app_tests, args: '--run_test=' + suite, depends: orrery, workdir: meson.project_source_root(),
       timeout: 300)
endforeach

if mpi.found()
  test('apps-ranks', app_tests, args: '--run_test=two_ranks', depends: orrery, env: mpirun_environment, timeout: 300)
endif

lagrangian_tests = executable('lagrangian-tests', files('lagrangian_fit_test.cpp', 'lagrangian_test.cpp', 'program.cpp'),
                              cpp_args: '-DORRERY_PROGRAM="@0@"'.format(orrery.full_path()),
                              dependencies: [app_common, orrery_identification, test_support], build_by_default: false,
                              override_options: test_options)
foreach suite : ['lagrangian', 'lagrangian_fit', 'measured']
  test('apps-' + suite, lagrangian_tests, args: '--run_test=' + suite, depends: orrery,
       workdir: meson.project_source_root(), timeout: 600)
endforeach
