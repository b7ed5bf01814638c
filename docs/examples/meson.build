# Each of these takes no arguments, checks its own result, and runs on every backend.
foreach name : ['layouts', 'queues']
  example = executable(name, name + '.c', dependencies: [epicycle_dep, runtime_deps])
  foreach backend, environment : test_backends
    test(
      'example @0@ on @1@'.format(name, backend),
      example,
      env: environment,
      depends: test_needs[backend],
      suite: 'examples',
    )
  endforeach
endforeach
