common_lib = static_library(
  'common',
  'axes.c',
  'numbers.c',
  'support.c',
  include_directories: backends_inc,
  gnu_symbol_visibility: 'hidden',
)
