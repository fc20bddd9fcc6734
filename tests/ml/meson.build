foreach name : ['fit', 'flow', 'inference', 'nn', 'optimiser', 'second_order', 'svd']
  test('ml/' + name,
       executable(name + '-test', name + '_test.cpp', dependencies: [orrery_ml, test_support],
                  build_by_default: false, override_options: test_options),
       timeout: 300)
endforeach

if mpi.found()
  test('ml/data_parallel', find_program('mpirun'),
       args: ['-n', '3', executable('data_parallel-test', 'data_parallel_test.cpp', dependencies: [orrery_ml, test_support],
                                    link_depends: mpi_module, build_by_default: false, override_options: test_options)],
       env: mpirun_environment, timeout: 300)
endif
