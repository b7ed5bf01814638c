# The cpu backend's generator is built from these too, for the machine that does the building.
ir_sources = files(
  'arithmetic.c',
  'complex.c',
  'fold.c',
  'formulas/complex.c',
  'formulas/exponential.c',
  'formulas/floats.c',
  'formulas/formulas.c',
  'formulas/integers.c',
  'formulas/trigonometry.c',
  'ir.c',
  'memory.c',
  'print.c',
  'traffic.c',
)
