core_sources = files(
  'autodiff/check.cpp',
  'autodiff/checked.cpp',
  'autodiff/close.cpp',
  'autodiff/curvature.cpp',
  'autodiff/custom_op.cpp',
  'autodiff/rule.cpp',
  'autodiff/tape.cpp',
  'autodiff/transforms.cpp',
  'cpu/copy.cpp',
  'cpu/eager.cpp',
  'cpu/executable.cpp',
  'cpu/factorise.cpp',
  'cpu/gemm.cpp',
  'cpu/index_kernels.cpp',
  'cpu/jit/absent.cpp',
  'cpu/jit/formula.cpp',
  'cpu/kernels.cpp',
  'cpu/loops.cpp',
  'cpu/map_kernel.cpp',
  'cpu/matmul_kernel.cpp',
  'cpu/processor_check.cpp',
  'cpu/reduce_kernel.cpp',
  'cpu/routine_kernel.cpp',
  'cpu/streams.cpp',
  'cpu/in_order.cpp',
  'cpu/team.cpp',
  'cpu/threads.cpp',
  'cpu/tile_program.cpp',
  'cpu/uniform_kernel.cpp',
  'graph/compile.cpp',
  'graph/emit.cpp',
  'graph/fuse.cpp',
  'graph/fused.cpp',
  'graph/independent_rows.cpp',
  'graph/memory.cpp',
  'graph/merge.cpp',
  'graph/passes.cpp',
  'graph/plan.cpp',
  'graph/primitive.cpp',
  'graph/program.cpp',
  'graph/reorder.cpp',
  'graph/rows.cpp',
  'graph/schedule.cpp',
  'graph/simplify.cpp',
  'graph/stack.cpp',
  'graph/trace.cpp',
  'graph/turn.cpp',
  'ops/create.cpp',
  'ops/elementwise.cpp',
  'ops/index.cpp',
  'ops/join.cpp',
  'ops/linalg.cpp',
  'ops/map.cpp',
  'ops/matmul.cpp',
  'ops/promotion.cpp',
  'ops/reduce.cpp',
  'ops/rows.cpp',
  'ops/slopes.cpp',
  'ops/statistics.cpp',
  'ops/tree.cpp',
  'ops/views.cpp',
  'random/random.cpp',
  'tensor/dtype.cpp',
  'tensor/layout.cpp',
  'tensor/print.cpp',
  'tensor/shape.cpp',
  'tensor/storage.cpp',
  'tensor/tensor.cpp',
)
core_private = [fmt, tbb, xsimd, cpp.find_library('tbbmalloc')]
subdir('io')
subdir('mpi')
subdir('cuda')

# glibc 2.35 completed its vector maths library on x86-64. Elsewhere xsimd's functions serve.
core_arguments = []
libmvec = cpp.find_library('mvec', required: false)
if host_machine.cpu_family() == 'x86_64' and libmvec.found() and cpp.has_function('_ZGVbN4v_erff', dependencies: libmvec)
  core_private += libmvec
  core_arguments += '-DORRERY_LIBMVEC'
endif

has_wide_vectors = host_machine.cpu_family() == 'x86_64' and isa in ['x86-64-v3', 'x86-64-v4']
jit = get_option('jit').require(has_wide_vectors, error_message: 'it needs the isa x86-64-v3 or x86-64-v4')
has_jit = cpp.has_header('xbyak/xbyak.h', required: jit)
if has_jit
  core_sources += files('cpu/jit/registers.cpp', 'cpu/jit/x86.cpp')
  core_arguments += '-DORRERY_JIT'
endif
summary('Generated elementwise code', has_jit, bool_yn: true)

processor_check = '-Wl,--undefined=orrery_check_processor'

core_include = include_directories('include')
core_library = library('orrery-core', core_sources, include_directories: core_include, dependencies: core_private,
                       cpp_args: core_arguments, install: true)
orrery_core = declare_dependency(link_with: core_library, include_directories: core_include,
                                 link_args: [cuda_link_arguments, mpi_link_arguments, processor_check])
