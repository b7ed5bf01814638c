if python_package.length() == 0
  test(
    'Python package',
    find_program('sh'),
    args: ['-c', 'echo "SKIP it needs Python 3.11 with its headers, and no sanitizer"; exit 77'],
    suite: 'python',
  )
  subdir_done()
endif

python_env = {
  'PYTHONPATH': python_package_dir + ':' + meson.current_source_dir(),
  'EPICYCLE_DRIVER_PATH': meson.project_build_root(),
  'OPENBLAS_NUM_THREADS': '1',
  'PYTEST_DISABLE_PLUGIN_AUTOLOAD': '1',
}

selections = {
  'cpu': ['--ignore=test_gpu.py', '--ignore=test_cuda.py'],
  'cuda': ['test_gpu.py', 'test_cuda.py'],
}
foreach backend, environment : test_backends
  if backend != 'cpu' and not modules.has_key(backend)
    continue
  endif
  test(
    'Python package on ' + backend,
    system_python,
    args: pytest_args + selections.get(backend, ['test_gpu.py']),
    workdir: meson.current_source_dir(),
    env: environment + python_env,
    depends: [python_package, test_needs[backend]],
    timeout: 300,
    suite: 'python',
  )
endforeach

test(
  'SciPy\'s tests on our backend',
  system_python,
  args: [pytest_args, '--assert=plain', '-p', 'no:logging', '-p', 'on_epicycle', '--pyargs', 'scipy.fft'],
  workdir: meson.current_source_dir(),
  env: test_backends['cpu'] + python_env,
  depends: python_package,
  priority: 10,
  timeout: 600,
  suite: 'python',
)

# The folder comes first in the path, so its NumPy and SciPy hide the system's.
test(
  'SciPy 1.17\'s signal tests on our functions',
  with_extra,
  args: [
    extras / 'scipy',
    'PYTHONPATH=' + extras / 'scipy' + ':' + python_env['PYTHONPATH'],
    system_python.full_path(),
    pytest_args,
    '--tb=line',
    '-p', 'in_scipys_place',
    '--pyargs',
    'scipy.signal.tests.test_signaltools',
    'scipy.signal.tests.test_spectral',
    'scipy.signal.tests.test_upfirdn',
    'scipy.signal.tests.test_czt',
  ],
  workdir: meson.current_source_dir(),
  env: test_backends['cpu'] + python_env,
  depends: python_package,
  timeout: 1200,
  suite: 'extras',
)
