cuda_tests = executable('cuda-tests', 'ops_test.cpp', 'orbits_test.cpp', 'program_test.cpp', 'training_test.cpp',
                        dependencies: [op_catalogue, orrery_ml, orrery_physics, test_support, dependency('dl')],
                        build_by_default: false, override_options: test_options)

# Tests in the suite `gpu` are skipped on a machine without one.
test('cuda/on-a-gpu', cuda_tests, suite: 'gpu', depends: cuda_module, timeout: 900)

if not cuda_toolkit.found() or cpp.get_id() != 'gcc'
  subdir_done()
endif
boost_context = dependency('boost', modules: ['context'], required: get_option('tests'))
if not boost_context.found()
  subdir_done()
endif
fs = import('fs')
subdir('stand_in')

# Without the pool, AddressSanitizer knows where each tensor ends. The first run compiles every kernel.
foreach suite, pool : {'ops': '0', 'random_graphs': '0', 'orbits': '0', 'programs': '1', 'training': '1'}
  test('cuda/' + suite, find_program(on_stand_in), args: [cuda_tests, '--run_test=' + suite],
       env: {'ORRERY_CUDA_POOL': pool}, depends: [cuda_module, stand_in], timeout: 900, priority: 1)
endforeach

# The kernels of the benchmarks, at their real sizes, compile without spilling.
foreach workload : ['mlp48', 'mlp500', 'lnn128', 'lnn500', 'flow_small', 'flow_paper']
  foreach task : ['train', 'infer']
    test('cuda/no-spills-@0@-@1@'.format(workload, task), find_program(on_stand_in),
         args: [orrery, 'bench', workload, '--task', task, '--device', 'cuda', '--seconds', '0'],
         env: {'STAND_IN_DRY_RUN': '1'}, depends: [cuda_module, stand_in], timeout: 900)
  endforeach
endforeach

foreach suite : ['Start', 'Studies']
  test('cuda/commands-' + suite.to_lower(), find_program('python3'),
       args: [files('commands_test.py'), on_stand_in, orrery, cuda_module, suite], depends: stand_in, timeout: 900)
endforeach
