# Each example is built and run, and the page must show its source and its output exactly.
examples = {
  'compile': 'tutorial',
  'derivatives': 'tutorial',
  'elementwise_op': 'add-an-op',
  'finite_check': 'check-gradients',
  'gpu': 'gpu',
  'inference': 'inference',
  'kernel_op': 'add-an-op',
  'machine': 'measurements',
  'posterior': 'flows',
  'rollout': 'lagrangian',
  'survival': 'circumbinary',
  'tensors': 'tutorial',
  'train': 'tutorial',
  'wrong_rule': 'check-gradients',
}
docs = meson.project_source_root() / 'docs'
check_example = find_program('check_example.py')
foreach name, page : examples
  source = docs / 'examples' / name + '.cpp'
  program = executable(name + '-example', source, dependencies: [orrery_identification, orrery_ml],
                       build_by_default: false, override_options: test_options)
  test('docs/' + name, check_example, args: [docs / page + '.md', source, program])
endforeach
test('docs/commands', find_program('check_commands.py'), args: orrery, timeout: 300)
test('docs/pages', find_program('check_pages.py'))
