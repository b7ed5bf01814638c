conformance = executable(
  'conformance',
  'smooth.c',
  'transform_case.c',
  dependencies: harness_dep,
)

# Each part is a test on each backend: the arguments that select it, and its seconds where kernels
# are compiled.
conformance_parts = {
  'transforms': [['smooth/'], 60],
}

foreach backend, environment : test_backends
  foreach part, settings : conformance_parts
    test(
      '@0@ on @1@'.format(part, backend),
      conformance,
      args: settings[0],
      env: environment,
      depends: test_needs[backend],
      priority: modules.has_key(backend) ? settings[1] : 0,
      timeout: 3000,
      suite: 'conformance',
    )
  endforeach
endforeach
