test(
  'manual',
  system_python,
  args: pytest_args,
  workdir: meson.current_source_dir(),
  suite: 'docs',
)
