example_programs = []
foreach name : ['matched_filter', 'spectrum_monitor']
  example_programs += executable(
    name,
    f'../../docs/examples/@name@.c',
    dependencies: [epicycle_dep, runtime_deps],
  )
endforeach

tutorial = '../../docs/examples/tutorial'
foreach name : ['first', 'device', 'chain', 'receiver']
  example_programs += executable(
    'tutorial-' + name,
    tutorial / name + '.c',
    dependencies: [epicycle_dep, runtime_deps],
  )
endforeach
if has_cpp
  example_programs += executable(
    'tutorial-receiver-cpp',
    tutorial / 'receiver.cpp',
    dependencies: epicycle_dep,
    override_options: cpp_options,
  )
endif

foreach backend, environment : test_backends
  test(
    'examples on ' + backend,
    system_python,
    args: [pytest_args, files('test_examples.py', 'test_tutorial.py')],
    env: environment + {
      'EXAMPLES': meson.current_build_dir(),
      'PYTHONPATH': python_package_dir,
      'EPICYCLE_DRIVER_PATH': meson.project_build_root(),
    },
    depends: [example_programs, python_package, test_needs[backend]],
    priority: modules.has_key(backend) ? 15 : 0,
    timeout: 600,
    suite: 'examples',
  )
endforeach
