test(
  'filter design',
  system_python,
  args: pytest_args,
  workdir: meson.current_source_dir(),
  env: {'EPICYCLE_TEST_LIBRARY': libepicycle.full_path(), 'OPENBLAS_NUM_THREADS': '1'},
  depends: libepicycle,
  timeout: 120,
  suite: 'design',
)
