gw_tests = executable('gw-tests',
                      files('../apps/program.cpp', 'command_test.cpp', 'fetch_test.cpp', 'flow_test.cpp',
                            'likelihood_test.cpp', 'loopback_server.cpp', 'peak_test.cpp', 'prior_test.cpp',
                            'published_test.cpp', 'sample_test.cpp', 'strain_test.cpp', 'waveform_test.cpp'),
                      cpp_args: '-DORRERY_PROGRAM="@0@"'.format(orrery.full_path()),
                      dependencies: [app_gw, test_support], build_by_default: false, override_options: test_options)
foreach suite : ['waveforms', 'strains', 'likelihoods', 'priors', 'commands', 'fetch', 'sample', 'peaks', 'flows', 'published']
  test('gw/' + suite, gw_tests, args: '--run_test=' + suite, depends: orrery, workdir: meson.project_source_root(),
       timeout: 300)
endforeach
