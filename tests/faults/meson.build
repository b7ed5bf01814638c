faults = executable(
  'faults',
  'adoption.c',
  'each_fault.c',
  'heap.c',
  'hostile_sizes.c',
  'injector.c',
  'lost_device.c',
  'real_time.c',
  'scenarios.c',
  'scene.c',
  'threads.c',
  'vendor_calls.c',
  c_args: [
    '-Wno-missing-field-initializers',
    '-DFROZEN_WISDOM="@0@"'.format(meson.project_source_root() / 'tests/tuning/version_1.wisdom'),
  ],
  dependencies: harness_dep,
  override_options: 'optimization=g',
)

foreach backend, environment : test_backends
  is_gpu = modules.has_key(backend)
  foreach part, selection : {
    'faults': ['each_fault/', 'allocates_nothing', is_gpu ? 'lost_device/' : 'hostile_sizes/'],
    'threads': ['threads/'],
  }
    test(
      '@0@ on @1@'.format(part, backend),
      faults,
      args: selection,
      env: environment,
      depends: test_needs[backend],
      priority: is_gpu ? 10 : 0,
      timeout: 600,
      suite: 'faults',
    )
  endforeach
endforeach

test('real time on cpu', faults, args: 'on_cpu_', suite: 'faults')

if has_pytest
  probe = executable('probe', 'probe.c', include_directories: public_inc, dependencies: runtime_deps)
  test(
    'the environment',
    system_python,
    args: pytest_args,
    workdir: meson.current_source_dir(),
    env: {'EPICYCLE_TEST_BUILD': meson.project_build_root()},
    depends: [probe, product, test_drivers],
    timeout: 300,
    suite: 'faults',
  )
endif
