h100_module = {
  'library': static_library(
    'h100',
    'driver.c',
    include_directories: backends_inc,
    gnu_symbol_visibility: 'hidden',
  ),
  'dependencies': [],
}
