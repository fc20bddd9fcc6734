physics_tests = executable('physics-tests', files('orbit_test.cpp', 'stability_criteria_test.cpp', 'survival_test.cpp'),
                           dependencies: [orrery_physics, test_support], build_by_default: false,
                           override_options: test_options)
test('physics', physics_tests, args: '--run_test=!published', workdir: meson.project_source_root(), timeout: 300)
test('physics-published', physics_tests, args: '--run_test=published', workdir: meson.project_source_root(), timeout: 300)

test('physics/euler_lagrange',
     executable('euler_lagrange-test', 'euler_lagrange_test.cpp', dependencies: [orrery_physics, test_support],
                build_by_default: false, override_options: test_options))

test('physics/motion',
     executable('motion-tests', files('integrators_test.cpp', 'systems_test.cpp'),
                dependencies: [orrery_physics, eigen, test_support], build_by_default: false, override_options: test_options),
     timeout: 300)

test('physics/identification',
     executable('identification-test', 'identification_test.cpp', cpp_args: '-DORRERY_HAS_CERES=@0@'.format(ceres.found()),
                dependencies: [orrery_identification, test_support], build_by_default: false,
                override_options: test_options),
     timeout: 300)
