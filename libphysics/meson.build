physics_sources = files(
  'celestial/adaptive_steps.cpp',
  'celestial/circumbinary.cpp',
  'celestial/fixed_steps.cpp',
  'celestial/gpu_steps.cpp',
  'celestial/stability_criteria.cpp',
  'celestial/survival.cpp',
  'integrators/adaptive.cpp',
  'integrators/adaptive_batch.cpp',
  'integrators/midpoint.cpp',
  'mechanics/euler_lagrange.cpp',
  'mechanics/machine.cpp',
  'mechanics/machine_file.cpp',
)

physics_sources += custom_target(output: 'stepping.inc', capture: true, command: [embed_for_nvrtc, '@INPUT@'], input: [
  'celestial/math.hpp',
  'celestial/stepping.hpp',
  'celestial/adaptive.hpp',
  'celestial/lone_orbits.hpp',
])

# Orbits are chaotic, so the source says where a multiply and an add fuse: left to the compiler, an orbit's fate
# could depend on which unrolled copy of a loop it met.
physics_arguments = ['-ffp-contract=off']
# g++ 12 warns about its own AVX-512 header.
if cpp.get_id() == 'gcc'
  physics_arguments += ['-Wno-uninitialized', '-Wno-maybe-uninitialized']
endif

physics_include = include_directories('include')
physics_library = library('orrery-physics', physics_sources, include_directories: physics_include,
                          cpp_args: physics_arguments, dependencies: [orrery_core, fmt, tbb, xsimd], install: true)
orrery_physics = declare_dependency(link_with: physics_library, include_directories: physics_include,
                                    dependencies: orrery_core)

subdir('gw')
subdir('identification')
