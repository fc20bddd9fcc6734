core_tests = {
  'autodiff_cases': [],
  'chain': [],
  'check': [],
  'compile': [],
  'curvature': [],
  'kernel': [eigen],
  'peers': [eigen, op_catalogue],  # Ceres's Jets are only a header.
  'random_graph': [tbb],
  'tensor': [eigen],
  'transform': [],
}
foreach name, needs : core_tests
  test('core/' + name,
       executable(name + '-test', name + '_test.cpp', dependencies: [orrery_core, test_support, needs],
                  build_by_default: false, override_options: test_options),
       timeout: 300)
endforeach
test('core/selftest', orrery, args: 'selftest', timeout: 300)
