if not mpi_dep.found() or not find_program('mpiexec', required: false).found()
  test(
    'distributed transforms',
    find_program('sh'),
    args: ['-c', 'echo "SKIP they need MPI, with mpiexec"; exit 77'],
    suite: 'mpi',
  )
  subdir_done()
endif

launch_ranks = find_program('launch')

# It has the library's parts in it, so as to lower the largest count.
mpi_tests = executable(
  'mpi-tests',
  'contexts.c',
  'distributed_case.c',
  'errors.c',
  'routes.c',
  'runner.c',
  'struct_sizes.c',
  'transforms.c',
  include_directories: mpi_inc,
  link_with: mpi_lib,
  dependencies: [epicycle_dep, mpi_dep, runtime_deps],
)

# A rank that waits for a core holds the others up, so these do not share theirs.
foreach ranks : ['1', '2', '3', '4', '6']
  test(
    f'distributed transforms with @ranks@ ranks',
    launch_ranks,
    args: ['-n', ranks, mpi_tests],
    env: cache_env,
    is_parallel: ranks == '1',
    timeout: 300,
    suite: 'mpi',
  )
endforeach

mixed_env = {
  'EPICYCLE_TEST_BACKENDS': ' '.join(test_backends.keys()),
  'POCL_DEVICES': 'pthread pthread',
}
mixed_needs = []
foreach backend, environment : test_backends
  mixed_env += environment
  mixed_needs += test_needs[backend]
endforeach
test(
  'distributed transforms with ranks on ' + ', '.join(test_backends.keys()),
  launch_ranks,
  args: ['-n', test_backends.keys().length().to_string(), mpi_tests, 'backends', 'devices'],
  env: mixed_env,
  depends: mixed_needs,
  timeout: 300,
  suite: 'mpi',
)

poisson = executable(
  'poisson',
  '../../docs/examples/poisson.c',
  dependencies: [epicycle_mpi_dep, runtime_deps],
)
test(
  'example poisson',
  launch_ranks,
  args: ['-n', '4', poisson],
  env: test_backends['cpu'],
  suite: ['mpi', 'examples'],
)

if has_pytest and is_variable('epicycle_cli')
  test(
    'tool for MPI',
    system_python,
    args: pytest_args,
    workdir: meson.current_source_dir(),
    env: test_backends['cpu'] + {
      'EPICYCLE_TOOL': epicycle_cli.full_path(),
      'EPICYCLE_MPI_TOOL': epicycle_mpi_tool.full_path(),
      'PYTHONPATH': meson.current_source_dir() / '../cli',
      'OPENBLAS_NUM_THREADS': '1',
    },
    depends: [epicycle_cli, epicycle_mpi_tool],
    timeout: 600,
    suite: 'mpi',
  )
endif

fftw_mpi_deps = [
  cc.find_library('fftw3_mpi', required: false),
  cc.find_library('fftw3f_mpi', required: false),
  dependency('fftw3', required: false),
  dependency('fftw3f', required: false),
]
foreach dep : fftw_mpi_deps
  if not dep.found()
    subdir_done()
  endif
endforeach
mpi_bench = executable(
  'mpi-bench',
  'bench.c',
  dependencies: [epicycle_mpi_dep, fftw_mpi_deps, runtime_deps],
)
run_target(
  'bench-mpi',
  command: [launch_ranks, '-n', '2', mpi_bench],
  env: {'OMPI_MCA_mpi_yield_when_idle': '0', 'OMPI_MCA_hwloc_base_binding_policy': 'core'},
)
