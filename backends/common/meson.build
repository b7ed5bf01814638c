common_lib = static_library(
  'common',
  'axes.c',
  'ir.c',
  'ir_arithmetic.c',
  'ir_complex.c',
  'ir_fold.c',
  'ir_memory.c',
  'ir_print.c',
  'numbers.c',
  'support.c',
  include_directories: backends_inc,
  gnu_symbol_visibility: 'hidden',
)
