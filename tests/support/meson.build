harness_inc = include_directories('.', '../../backends')
harness_lib = static_library(
  'harness',
  'guarded.c',
  'harness.c',
  '../../backends/reference/element.c',
  include_directories: harness_inc,
  dependencies: [check_dep, epicycle_dep],
)
harness_dep = declare_dependency(
  link_with: harness_lib,
  include_directories: harness_inc,
  dependencies: [check_dep, epicycle_dep, runtime_deps],
)

# The environment in which each backend that was built is tested.
test_backends = {}
foreach name : ['cpu', 'reference'] + modules.keys()
  test_backends += {name: {'EPICYCLE_BACKEND': name}}
endforeach
