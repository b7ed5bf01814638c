h100_compiler = []
if 'cuda' in gpu_modules
  h100_compiler = declare_dependency(
    sources: ['../cuda/compiler.c', '../cuda/find_nvrtc.c'],
    compile_args: '-DHAS_NVRTC_HEADER',
    dependencies: cuda_headers,
  )
endif

h100_module = {
  'library': static_library(
    'h100',
    'driver.c',
    'ptxas.c',
    include_directories: backends_inc,
    dependencies: h100_compiler,
    gnu_symbol_visibility: 'hidden',
  ),
  'dependencies': [],
}
