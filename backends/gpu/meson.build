gpu_lib = static_library(
  'gpu',
  'dialect_cuda.c',
  'dialect_glsl.c',
  'dialect_opencl.c',
  'print.c',
  include_directories: backends_inc,
  gnu_symbol_visibility: 'hidden',
)
