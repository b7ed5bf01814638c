# The frozen sources are given no include folder, so they cannot see today's headers.
test(
  'frozen client',
  executable('frozen-client', 'frozen_client.c', link_with: libepicycle, dependencies: runtime_deps),
  suite: 'abi',
)

# 'shorter' ends after the slot `signal`, and 'longer' has slots of a later release.
frozen_drivers = []
foreach name, size : {
  'frozen': [],
  'shorter': ['-DTABLE_BYTES=96'],
  'longer': ['-DTABLE_BYTES=800'],
}
  frozen_drivers += shared_module(
    'epicycle-' + name,
    'frozen_driver.c',
    c_args: size,
    dependencies: runtime_deps,
  )
endforeach

test(
  'older and newer programs and drivers',
  executable('abi', 'drivers.c', 'named_operations.c', 'struct_sizes.c', dependencies: harness_dep),
  env: {
    'EPICYCLE_BACKEND': 'cpu',
    'EPICYCLE_CACHE_DIR': 'off',
    'EPICYCLE_DRIVER_PATH': meson.current_build_dir(),
  },
  depends: frozen_drivers,
  suite: 'abi',
)

if native_examples.has_key('vulkan')
  test(
    'older and newer programs on vulkan',
    executable(
      'abi-vulkan',
      'struct_sizes_vulkan.c',
      dependencies: [harness_dep, native_examples['vulkan']['api']],
    ),
    env: test_backends['vulkan'],
    depends: test_needs['vulkan'],
    timeout: 300,
    suite: 'abi',
  )
endif

if has_pytest
  test(
    'listing of the interface',
    system_python,
    args: pytest_args,
    workdir: meson.current_source_dir(),
    env: {
      'EPICYCLE_TEST_BUILD': meson.project_build_root(),
      'PYTHONPATH': meson.project_source_root() / 'tools',
    },
    depends: product,
    timeout: 300,
    suite: 'abi',
  )
endif
