app_gw_sources = files(
  'checkpoints.cpp',
  'checks.cpp',
  'compare_command.cpp',
  'contours.cpp',
  'coordinates.cpp',
  'corner_plot.cpp',
  'data.cpp',
  'fetch_command.cpp',
  'http.cpp',
  'inject_command.cpp',
  'likelihood_command.cpp',
  'marginal_posterior.cpp',
  'posterior_files.cpp',
  'prior_kinds.cpp',
  'prior_syntax.cpp',
  'psd_command.cpp',
  'quantities.cpp',
  'sample_command.cpp',
  'sampler.cpp',
  'search.cpp',
  'sky_map.cpp',
  'source_prior.cpp',
  'strain_plot.cpp',
  'summary.cpp',
  'waveform_command.cpp',
)

# libcurl is loaded when it is needed, so only its header is used here.
curl_header = dependency('libcurl').partial_dependency(compile_args: true, includes: true)
app_gw_library = static_library('orrery-app-gw', app_gw_sources,
                                dependencies: [app_common, orrery_gw, orrery_ml, curl_header, dependency('dl'), eigen, tbb],
                                override_options: ['optimization=2'])
app_gw = declare_dependency(link_with: app_gw_library, dependencies: [app_common, orrery_gw, orrery_ml])
