reference_lib = static_library(
  'reference',
  'dft.c',
  'driver.c',
  'element.c',
  'line.c',
  'signal.c',
  'signal_float.c',
  'signal_integer.c',
  'signal_reduce.c',
  'transform.c',
  include_directories: public_inc,
  gnu_symbol_visibility: 'hidden',
)
