io_tests = executable('io-tests', files('array_test.cpp'),
                      cpp_args: '-DORRERY_IO_FIXTURES="@0@"'.format(meson.current_source_dir() / 'fixtures'),
                      dependencies: [orrery_core, test_support], build_by_default: false, override_options: test_options)
test('io', io_tests, timeout: 300)
