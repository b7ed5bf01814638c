core_lib = static_library(
  'core',
  'error.c',
  'names.c',
  'signal_call.c',
  'signal_table.c',
  c_args: '-DEPICYCLE_VERSION="@0@"'.format(meson.project_version()),
  include_directories: public_inc,
  gnu_symbol_visibility: 'hidden',
)
