foreach name : ['fit', 'flow', 'inference', 'nn', 'optimiser', 'second_order', 'svd']
  test('ml/' + name,
       executable(name + '-test', name + '_test.cpp', dependencies: [orrery_ml, test_support],
                  build_by_default: false, override_options: test_options),
       timeout: 300)
endforeach
