# Each library has one name, whether Orrery is installed or is a subproject.
parts = {
  'core': {'dependency': orrery_core, 'about': 'Tensors, derivatives, the compiler and files', 'requires': 'fmt tbb'},
  'physics': {'dependency': orrery_physics, 'about': 'Integrators, mechanics and orbits', 'requires': 'orrery-core'},
  'ml': {'dependency': orrery_ml, 'about': 'Networks, training, flows and samplers', 'requires': 'orrery-core'},
  'gw': {'dependency': orrery_gw, 'about': 'Gravitational waves', 'requires': 'orrery-core erfa hdf5-serial'},
  'identification': {'dependency': orrery_identification, 'about': 'Dynamics from recordings',
                     'requires': 'orrery-physics'},
}
foreach name, part : parts
  meson.override_dependency('orrery-' + name,
                            declare_dependency(dependencies: part['dependency'], compile_args: public_arguments))
endforeach

if meson.is_subproject()
  subdir_done()
endif

foreach folder : ['libcore', 'libml', 'libphysics']
  install_subdir('..' / folder / 'include/orrery', install_dir: get_option('includedir'))
endforeach
install_data('../README.md', '../CHANGELOG.md', '../CITATION.cff', '../LICENSE',
             install_dir: get_option('datadir') / 'doc/orrery')
install_subdir('../docs', exclude_files: 'examples/.clang-tidy', install_dir: get_option('datadir') / 'doc/orrery')

# Meson's own pkg-config files would name the build folder, and header-only packages that users do not need.
to_prefix = '..'
foreach _ : get_option('libdir').split('/')
  to_prefix += '/..'
endforeach
# The run path lets a user's program find the CUDA, MPI and Ceres modules.
core_links = ['-ltbbmalloc', '-lcsv', '-ldl', '-Wl,-rpath,${libdir}', processor_check]
foreach name, part : parts
  configure_file(input: 'orrery.pc.in', output: 'orrery-@0@.pc'.format(name),
                 install_dir: get_option('libdir') / 'pkgconfig', configuration: {
    'name': name,
    'about': part['about'],
    'requires': part['requires'],
    'version': meson.project_version(),
    'to_prefix': to_prefix,
    'includedir': get_option('includedir'),
    'libdir': get_option('libdir'),
    'arguments': name == 'core' ? ' '.join(public_arguments) : '',
    'links': name == 'core' ? ' '.join(core_links) : '',
  })
endforeach

cmake_folder = get_option('libdir') / 'cmake/Orrery'
install_data('OrreryConfig.cmake', install_dir: cmake_folder)
configure_file(input: 'OrreryConfigVersion.cmake.in', output: 'OrreryConfigVersion.cmake', install_dir: cmake_folder,
               configuration: {'version': meson.project_version()})
