support_source = files('support.c')

common_lib = static_library(
  'common',
  'axes.c',
  'exact_dft.c',
  'numbers.c',
  'shared_tables.c',
  support_source,
  ir_sources,
  include_directories: backends_inc,
  gnu_symbol_visibility: 'hidden',
)
