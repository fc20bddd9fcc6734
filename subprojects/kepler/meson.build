# An op and a model from outside the library: they use only Orrery's public headers.
project('kepler', 'cpp', license: 'MIT', default_options: ['cpp_std=c++20', 'default_library=static'])

add_project_arguments('-Wno-missing-field-initializers', language: 'cpp')

orrery_ml = dependency('orrery-ml')
kepler = declare_dependency(link_with: library('kepler', 'kepler.cpp', dependencies: orrery_ml, build_by_default: false),
                            dependencies: orrery_ml)

test('checks', executable('kepler-test', 'kepler_test.cpp', dependencies: kepler, build_by_default: false))
