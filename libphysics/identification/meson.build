identification_sources = files(
  'algebra.cpp',
  'balance.cpp',
  'ceres_finish.cpp',
  'chain_family.cpp',
  'family.cpp',
  'fit.cpp',
  'forecasts.cpp',
  'grid.cpp',
  'identify.cpp',
  'network_family.cpp',
  'normal_equations.cpp',
  'outside_forces.cpp',
  'pieces.cpp',
  'recording.cpp',
  'results.cpp',
  'scales.cpp',
  'selection.cpp',
  'series_family.cpp',
  'shooting.cpp',
  'simulator.cpp',
  'smooth_curve.cpp',
  'terms.cpp',
)

# No program refers to a symbol of this module, so linking it only puts its folder on their search path.
ceres = cpp.find_library('ceres', has_headers: 'ceres/version.h', required: get_option('ceres'))
ceres_module = []
if ceres.found()
  ceres_module = shared_library('orrery-ceres', 'ceres_module.cpp', dependencies: [ceres, eigen, dependency('libglog')],
                                install: true, override_options: ['optimization=1'])
endif
summary('Ceres', ceres.found())

# g++ 12 warns about its own AVX-512 header.
identification_library = library('orrery-identification', identification_sources,
                                 cpp_args: cpp.get_supported_arguments('-Wno-uninitialized'),
                                 dependencies: [orrery_physics, dependency('dl'), eigen, fmt, tbb], install: true,
                                 override_options: ['optimization=2'])
orrery_identification = declare_dependency(link_with: [identification_library, ceres_module],
                                           dependencies: orrery_physics)
