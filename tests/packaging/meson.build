# A user's program would lack the sanitizers' run time, and could not be run on another kind of machine.
if get_option('b_sanitize') != 'none' or meson.is_cross_build()
  subdir_done()
endif

if find_program('cmake', required: get_option('tests')).found()
  test('packaging/install', find_program('check_install.py'),
       args: [find_program('meson').full_path(), meson.project_build_root(), cpp.cmd_array()[-1]],
       depends: [orrery, ceres_module, cuda_module, mpi_module], timeout: 600)
endif

qemu = find_program('qemu-x86_64', required: false)
if qemu.found() and host_machine.cpu_family() == 'x86_64' and isa != 'x86-64'
  test('packaging/old-processor', find_program('sh'), timeout: 120,
       args: ['-c', '"$0" -cpu core2duo "$1" --version 2>&1 | grep "needs a processor of level $2"', qemu.full_path(),
              orrery, isa])
endif
