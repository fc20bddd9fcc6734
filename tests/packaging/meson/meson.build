project('mine', 'cpp', default_options: ['cpp_std=c++20'])

executable('train', 'train.cpp', dependencies: dependency('orrery-ml'))
