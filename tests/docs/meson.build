test(
  'manual',
  system_python,
  args: pytest_args,
  workdir: meson.current_source_dir(),
  env: {'EPICYCLE_TEST_BUILD': meson.project_build_root()},
  depends: product,
  suite: 'docs',
)
