core_tests = executable('core-tests', files('tensor_test.cpp'), dependencies: [orrery_core, test_support],
                        build_by_default: false, override_options: test_options)
test('core', core_tests, timeout: 300)
