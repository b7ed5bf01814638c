test(
  'installed package',
  system_python,
  args: pytest_args,
  workdir: meson.current_source_dir(),
  env: {
    'EPICYCLE_TEST_BUILD': meson.project_build_root(),
    'EPICYCLE_TEST_DRIVERS': ' '.join(modules.keys()),
    'EPICYCLE_TEST_STAND_IN': has_cuda_standin ? cuda_standin_dir : '',
    'OPENBLAS_NUM_THREADS': '1',
  },
  depends: [product, python_package, test_needs.get('cuda', [])],
  priority: 15,
  timeout: 600,
  suite: 'package',
)
