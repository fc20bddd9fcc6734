core_sources += files('ranks.cpp')
core_private += dependency('dl')

# Debian's name for the C interface of whichever MPI is the default; elsewhere Meson asks mpicxx.
mpi = dependency('mpi-c', required: false, include_type: 'system')
if get_option('mpi').disabled() or not mpi.found()
  mpi = dependency('mpi', language: 'cpp', required: get_option('mpi'), include_type: 'system')
endif
summary('MPI', mpi.found(), bool_yn: true)

mpi_module = []
mpi_link_arguments = []
if mpi.found()
  mpi_module = shared_module('orrery-mpi', 'module.cpp', dependencies: mpi, include_directories: '../include',
                             cpp_args: ['-DOMPI_SKIP_MPICXX', '-DMPICH_SKIP_MPICXX'], gnu_symbol_visibility: 'hidden',
                             install: true)
  mpi_link_arguments = ['-Wl,-rpath,' + meson.current_build_dir()]
endif
