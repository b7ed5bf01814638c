# The system's own Python comes first, because that is where its packages put SciPy.
system_python = find_program('/usr/bin/python3', 'python3', required: false)
has_pytest = system_python.found() and run_command(
  system_python,
  '-c',
  'import sys, importlib.util as u; sys.exit(not (u.find_spec("pytest") and u.find_spec("scipy")))',
  check: false,
).returncode() == 0
if not has_pytest
  message('The tests of the command-line tool need Python with pytest and SciPy.')
  subdir_done()
endif

all_modules = []
foreach name, module : modules
  all_modules += module
endforeach

# cpu takes every test, and each GPU backend those that depend on the device.
foreach backend, environment : test_backends
  if backend != 'cpu'
    continue
  endif
  test(
    'tool on ' + backend,
    system_python,
    args: ['-B', '-m', 'pytest', '-q', '-rsf', '-p', 'no:cacheprovider']
    + (backend == 'cpu' ? ['--ignore=test_gpu.py'] : ['test_gpu.py']),
    workdir: meson.current_source_dir(),
    env: environment + {'EPICYCLE_TOOL': epicycle_cli.full_path(), 'OPENBLAS_NUM_THREADS': '1'},
    depends: [epicycle_cli, all_modules],
    priority: backend == 'cpu' ? 15 : 5,
    timeout: 300,
    suite: 'cli',
  )
endforeach
