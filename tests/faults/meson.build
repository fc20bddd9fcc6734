# Each script takes minutes over all the commands; these are the quickest of each kind.
test('faults/kills', find_program('kills.py'), timeout: 300,
     args: [orrery, '--kills=4', '--interrupts=2', '--only=circumbinary-train,lagrangian-simulate,gw-inject'])
test('faults/outputs', find_program('outputs.py'), timeout: 300,
     args: [orrery, '--only=circumbinary-predict,lagrangian-accelerations,gw-compare,gw-likelihood'])
test('faults/claims', find_program('claims.py'), args: orrery, timeout: 300)
