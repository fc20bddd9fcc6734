io_tests = executable('io-tests', files('array_test.cpp', 'file_test.cpp', 'table_pieces_test.cpp', 'table_test.cpp'),
                      dependencies: [orrery_core, test_support], build_by_default: false, override_options: test_options)
test('io', io_tests, timeout: 300)
