# Each of these takes no arguments, checks its own result, and runs on every backend.
foreach name : ['layouts', 'queues', 'radar', 'reverb', 'tuning']
  example = executable(name, name + '.c', dependencies: [epicycle_dep, runtime_deps])
  foreach backend, environment : test_backends
    test(
      'example @0@ on @1@'.format(name, backend),
      example,
      env: environment,
      depends: test_needs[backend],
      timeout: 300,
      suite: 'examples',
    )
  endforeach
endforeach

foreach name : ['design', 'operations']
  test(
    'example ' + name,
    executable(name, name + '.c', dependencies: [epicycle_dep, runtime_deps]),
    env: test_backends['cpu'],
    suite: 'examples',
  )
endforeach

# Each of these shares its own API's objects with the library, and checks its own result.
foreach backend, example : native_examples
  test(
    'example @0@ on @1@'.format(example['name'], backend),
    executable(
      example['name'],
      example['name'] + '.c',
      dependencies: [epicycle_dep, runtime_deps, example['api']],
    ),
    env: test_backends[backend],
    depends: test_needs[backend],
    timeout: 300,
    suite: 'examples',
  )
endforeach

# tests/package builds this outside the tree. It is listed so that the lint sees it.
shared_module('radix2', 'driver/radix2.c', include_directories: public_inc, build_by_default: false)
