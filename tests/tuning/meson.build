model_module = shared_module('epicycle-model', 'module.c', include_directories: public_inc)
test(
  'measuring and wisdom',
  executable(
    'tuning',
    'files.c',
    'measuring.c',
    'model.c',
    'wisdom.c',
    c_args: [
      '-DMODEL_FOLDER="@0@"'.format(meson.current_build_dir()),
      '-DFROZEN_WISDOM="@0@"'.format(meson.current_source_dir() / 'version_1.wisdom'),
    ],
    dependencies: harness_dep,
    export_dynamic: true,
  ),
  env: locale_env,
  depends: [model_module, test_locale],
  timeout: 120,
  suite: 'unit',
)
