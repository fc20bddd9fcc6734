# Each script takes minutes over all the commands; these are the quickest of each kind.
test('faults/kills', find_program('kills.py'), timeout: 300,
     args: ['--kills=4', '--interrupts=2', orrery, 'circumbinary-train', 'lagrangian-simulate', 'gw-inject'])
test('faults/outputs', find_program('outputs.py'), timeout: 300,
     args: [orrery, 'circumbinary-predict', 'lagrangian-accelerations', 'gw-compare', 'gw-likelihood'])
