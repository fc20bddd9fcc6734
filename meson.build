project('orrery', 'cpp', version: '0.1.0', license: 'MIT', meson_version: '>=1.0.0',
        default_options: ['cpp_std=c++20', 'optimization=3', 'debug=false', 'warning_level=2', 'default_library=static'])

cpp = meson.get_compiler('cpp')

# Designated initialisers leave the other options at their defaults on purpose.
add_project_arguments('-Wno-missing-field-initializers', '-fno-math-errno', '-DEIGEN_MPL2_ONLY', language: 'cpp')
# g++ 12 reports faults that cannot happen in fmt 9, in std::variant and in its own AVX-512 intrinsics.
if cpp.get_id() == 'gcc'
  add_project_arguments('-Wno-stringop-overflow', '-Wno-maybe-uninitialized', language: 'cpp')
endif
# Our pragmas allow a loop to be vectorised, and clang warns where the processor has no instruction for it.
if cpp.get_id() == 'clang'
  add_project_arguments('-Wno-pass-failed', language: 'cpp')
endif

# A parent project's standard and optimisation would otherwise apply, and Orrery is of no use unoptimised.
# Meson 1.0 ignores its own options for these in a subproject, and warns about the flags' short forms.
if meson.is_subproject()
  add_project_arguments('--std=c++20', '--optimize=3', language: 'cpp')
endif

# Users' code needs these too, or its copies of Eigen's functions would align matrices differently from ours.
public_arguments = []

# A named level rather than -march=native, whose tuning costs g++ 12 a quarter of Eigen's speed.
if host_machine.cpu_family() == 'x86_64'
  isa = get_option('isa')
  if isa == 'auto'
    isa = 'x86-64'
    foreach level, feature : {'x86-64-v2': '__SSE4_2__', 'x86-64-v3': '__AVX2__', 'x86-64-v4': '__AVX512VL__'}
      if not meson.is_cross_build() and cpp.get_define(feature, args: '-march=native') != ''
        isa = level
      endif
    endforeach
  endif
  add_project_arguments('-march=' + isa, '-mprefer-vector-width=512', language: 'cpp')
  public_arguments += '-march=' + isa
  summary('Vector instructions', isa)
endif

eigen = dependency('eigen3', include_type: 'system')
fmt = dependency('fmt')
tbb = dependency('tbb')
xsimd = dependency('xsimd', include_type: 'system')

embed_for_nvrtc = find_program('scripts/embed-for-nvrtc')

subdir('libcore')
subdir('libphysics')
subdir('libml')
subdir('packaging')
if not meson.is_subproject()
  subdir('apps')
  subdir('tests')
endif
