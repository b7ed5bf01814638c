# The cpu backend's generator is built from these too, for the machine that does the building.
formula_sources = files(
  'formulas/complex.c',
  'formulas/exponential.c',
  'formulas/floats.c',
  'formulas/formulas.c',
  'formulas/integers.c',
  'formulas/trigonometry.c',
  'ir.c',
  'ir_arithmetic.c',
  'ir_complex.c',
  'ir_fold.c',
  'ir_memory.c',
  'ir_print.c',
  'support.c',
)

common_lib = static_library(
  'common',
  'axes.c',
  'exact_dft.c',
  'ir_traffic.c',
  'numbers.c',
  formula_sources,
  include_directories: backends_inc,
  gnu_symbol_visibility: 'hidden',
)
