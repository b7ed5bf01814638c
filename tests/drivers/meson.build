fixture_dep = declare_dependency(
  link_with: [
    static_library('fixture', 'fixture.c', dependencies: harness_dep),
    gpu_lib,
    common_lib,
  ],
  dependencies: harness_dep,
)

test('kernel caches', executable('caches', 'caches.c', dependencies: fixture_dep), suite: 'drivers')

driver_tests = executable('drivers', 'launches.c', 'ordering.c', dependencies: fixture_dep)
foreach backend : modules.keys()
  test(
    'driver on ' + backend,
    driver_tests,
    env: test_backends[backend],
    depends: test_needs[backend],
    priority: 8,
    timeout: 600,
    suite: ['drivers', 'bundle'],
  )
endforeach

# OpenCL's compiler, and its cache, are the vendor's.
warm_cache = executable('warm-cache', 'warm_cache.c', dependencies: harness_dep)
foreach backend : ['cuda', 'vulkan']
  if modules.has_key(backend)
    test(
      'warm kernel cache on ' + backend,
      warm_cache,
      env: test_backends[backend],
      depends: test_needs[backend],
      timeout: 300,
      suite: ['drivers', 'bundle'],
    )
  endif
endforeach

if modules.has_key('vulkan')
  test(
    'validation layer on vulkan',
    executable('layers', 'layers.c', dependencies: [fixture_dep, vulkan_deps[0]]),
    env: test_backends['vulkan'],
    depends: test_needs['vulkan'],
    timeout: 300,
    suite: 'drivers',
  )
endif

if modules.has_key('opencl')
  oclgrind = find_program('oclgrind', required: false)
  # The words that Oclgrind must report, the program, and the arguments that select its tests.
  oclgrind_runs = {
    'a race is seen': ['data race', driver_tests, 'a_deliberate_race'],
    'driver': ['nothing', driver_tests, 'launches/', '-a_deliberate_race', '-does_not_compile'],
    'transforms': ['nothing', conformance, 'smooth/every_kind', 'property/small_random'],
    'reductions': ['nothing', conformance, 'signal_reductions/a_matrix', 'signal_table/short_byte'],
  }
  foreach name, arguments : oclgrind.found() ? oclgrind_runs : {}
    test(
      name + ' under oclgrind',
      find_program('oclgrind.sh'),
      args: [oclgrind.full_path(), arguments],
      env: test_backends['opencl'],
      depends: test_needs['opencl'],
      priority: 10,
      timeout: 1200,
      suite: 'drivers',
    )
  endforeach
endif

if has_cuda_standin
  test(
    'stand-in rules on cuda',
    executable(
      'standin_rules',
      'standin_rules.c',
      link_with: cuda_standin[0],
      dependencies: [fixture_dep, cuda_headers],
    ),
    env: test_backends['cuda'],
    depends: test_needs['cuda'],
    timeout: 300,
    suite: 'drivers',
  )

  test(
    'real NVRTC on cuda',
    executable(
      'nvrtc',
      'nvrtc.c',
      link_with: gpu_modules['cuda']['library'],
      dependencies: [fixture_dep, cuda_headers],
    ),
    env: test_backends['cuda'],
    depends: test_needs['cuda'],
    priority: 15,
    timeout: 3000,
    suite: 'drivers',
  )
endif
