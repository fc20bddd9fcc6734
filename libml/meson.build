ml_sources = files(
  'inference/chains.cpp',
  'inference/distribution.cpp',
  'inference/importance.cpp',
  'inference/kernel.cpp',
  'inference/mixture.cpp',
  'inference/prior.cpp',
  'inference/smc.cpp',
  'inference/statistics.cpp',
  'inference/student_mixture.cpp',
  'lagrangian/encoding.cpp',
  'lagrangian/networks.cpp',
  'metrics/classification.cpp',
  'nn/activations.cpp',
  'nn/dropout.cpp',
  'nn/init.cpp',
  'nn/linear.cpp',
  'nn/mlp.cpp',
  'optim/lbfgs.cpp',
  'optim/levenberg_marquardt.cpp',
  'optim/optimisers.cpp',
  'optim/schedule.cpp',
  'train/checkpoint.cpp',
  'train/dataset.cpp',
  'train/fit.cpp',
  'train/losses.cpp',
  'train/model_file.cpp',
)

ml_include = include_directories('include')
ml_library = library('orrery-ml', ml_sources, include_directories: ml_include,
                     dependencies: [orrery_core, eigen, fmt, tbb], install: true)
orrery_ml = declare_dependency(link_with: ml_library, include_directories: ml_include, dependencies: orrery_core)
meson.override_dependency('orrery-ml', orrery_ml)
