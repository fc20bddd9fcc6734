app_sources += files(
  'critical.cpp',
  'distribution.cpp',
  'elements.cpp',
  'evaluate_command.cpp',
  'features.cpp',
  'figures.cpp',
  'given.cpp',
  'horizon.cpp',
  'map_command.cpp',
  'map_figure.cpp',
  'map_grid.cpp',
  'model.cpp',
  'population.cpp',
  'predict_command.cpp',
  'prediction.cpp',
  'published.cpp',
  'reproduce_command.cpp',
  'scores.cpp',
  'simulate_command.cpp',
  'simulation.cpp',
  'study.cpp',
  'system_source.cpp',
  'system_table.cpp',
  'systems.cpp',
  'table_prediction.cpp',
  'train_command.cpp',
  'training.cpp',
  'uncertainty.cpp',
)

# Each built-in model's bytes, as a list of numbers for model.cpp to include.
foreach model : ['builtin', 'builtin_spatial']
  app_sources += custom_target(input: model + '.safetensors', output: model + '.inc', capture: true,
                               command: ['sh', '-c', 'od -An -v -tu1 "$0" | sed "s/[0-9][0-9]*/&,/g"', '@INPUT@'])
endforeach
