foreach name : ['autodiff_cases', 'kernel', 'random_graph', 'tensor']
  test('core/' + name,
       executable(name + '-test', name + '_test.cpp', dependencies: [orrery_core, test_support, eigen, tbb],
                  build_by_default: false, override_options: test_options),
       timeout: 300)
endforeach
