gw_sources = files(
  'cosmology.cpp',
  'detector.cpp',
  'fourier.cpp',
  'heterodyne.cpp',
  'injection.cpp',
  'likelihood.cpp',
  'marginaliser.cpp',
  'matched_filter.cpp',
  'noise_estimate.cpp',
  'observation.cpp',
  'parameters.cpp',
  'phenom_carrier.cpp',
  'phenom_d.cpp',
  'phenom_fits.cpp',
  'phenom_pv2.cpp',
  'precession.cpp',
  'psd.cpp',
  'remnant.cpp',
  'strain.cpp',
  'strain_hdf5.cpp',
  'template_bank.cpp',
  'template_peak.cpp',
  'waveform.cpp',
)

# Debian's shared HDF5 brings in libcurl and thirty more libraries, which would cost every command 5 ms at start-up.
hdf5 = [
  dependency('hdf5-serial', include_type: 'system').partial_dependency(compile_args: true, includes: true),
  cpp.find_library('hdf5_serial', static: true),
  cpp.find_library('sz'),
  cpp.find_library('z'),
]

gw_arguments = ['-ffp-contract=fast']
# Complex products need no rescue of infinities, and g++ 12 warns about its own AVX-512 header.
gw_arguments += cpp.get_supported_arguments('-fcx-limited-range', '-Wno-uninitialized')

gw_library = library('orrery-gw', gw_sources, include_directories: physics_include, cpp_args: gw_arguments,
                     dependencies: [orrery_core, dependency('boost'), dependency('erfa'), eigen, fmt, hdf5, tbb, xsimd],
                     install: true)
orrery_gw = declare_dependency(link_with: gw_library, include_directories: physics_include, dependencies: orrery_core)
