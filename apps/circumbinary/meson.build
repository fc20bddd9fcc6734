app_sources += files(
  'evaluate_command.cpp',
  'figures.cpp',
  'model.cpp',
  'predict_command.cpp',
  'prediction.cpp',
  'published.cpp',
  'reproduce_command.cpp',
  'scores.cpp',
  'simulate_command.cpp',
  'simulation.cpp',
  'study.cpp',
  'systems.cpp',
  'train_command.cpp',
  'training.cpp',
)

# The built-in model's bytes, as a list of numbers for model.cpp to include.
app_sources += custom_target(input: 'builtin.safetensors', output: 'builtin.inc', capture: true,
                             command: ['sh', '-c', 'od -An -v -tu1 "$0" | sed "s/[0-9][0-9]*/&,/g"', '@INPUT@'])
