# cpu takes every test, and each GPU backend those that depend on the device.
foreach backend, environment : test_backends
  if backend == 'reference'
    continue
  endif
  test(
    'tool on ' + backend,
    system_python,
    args: pytest_args + (backend == 'cpu' ? ['--ignore=test_gpu.py'] : ['test_gpu.py']),
    workdir: meson.current_source_dir(),
    env: environment + {'EPICYCLE_TOOL': epicycle_cli.full_path(), 'OPENBLAS_NUM_THREADS': '1'},
    depends: [epicycle_cli, driver_modules],
    priority: backend == 'cpu' ? 15 : 5,
    timeout: 300,
    suite: 'cli',
  )
endforeach
