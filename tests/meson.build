# The system's own Python comes first, because that is where its packages put SciPy.
system_python = find_program('/usr/bin/python3', 'python3', required: false)
has_pytest = system_python.found() and run_command(
  system_python,
  '-c',
  'import sys, importlib.util as u; sys.exit(not (u.find_spec("pytest") and u.find_spec("scipy")))',
  check: false,
).returncode() == 0
pytest_args = ['-B', '-m', 'pytest', '-q', '-rsf', '-p', 'no:cacheprovider']

check_dep = dependency('check', required: get_option('tests'))
if check_dep.found()
  subdir('support')
  subdir('unit')
  subdir('conformance')
  subdir('tuning')
  subdir('cpp')
  subdir('fuzz')
  if has_pytest
    subdir('design')
    subdir('docs')
    subdir('examples')
    subdir('package')
    subdir('fftw')
    subdir('python')
    if is_variable('epicycle_cli')
      subdir('cli')
    endif
  else
    test(
      'tool and installed package',
      find_program('sh'),
      args: ['-c', 'echo "SKIP they need Python with pytest and SciPy"; exit 77'],
    )
  endif
  subdir('drivers')
  subdir('native')
  subdir('abi')
  subdir('faults')
  subdir('mpi')
  subdir('builds')
endif
subdir('bench')
