# The example driver, with the table of an earlier release and with that of a later one.
example_driver = static_library(
  'example-driver',
  '../../docs/examples/driver/radix2.c',
  c_args: '-Depicycle_driver=example_driver',
  include_directories: public_inc,
)
resized_drivers = []
foreach name, size : {
  'shorter': 'offsetof(epi_driver, signal_prepare)',
  'longer': 'sizeof(struct longer_table)',
}
  resized_drivers += shared_module(
    'epicycle-' + name,
    'resized_driver.c',
    c_args: '-DTABLE_BYTES=' + size,
    include_directories: public_inc,
    link_with: example_driver,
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
  depends: resized_drivers,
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
    'compatibility with the last release',
    system_python,
    args: pytest_args,
    workdir: meson.current_source_dir(),
    env: {'EPICYCLE_TEST_BUILD': meson.project_build_root()},
    depends: product,
    timeout: 300,
    suite: 'abi',
  )
endif
