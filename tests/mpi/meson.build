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
  'runner.c',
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
