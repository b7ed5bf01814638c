if fftw_drop_in.length() == 0
  subdir_done()
endif

# These link FFTW itself, and the tests switch them over as a user would.
fftw_clients = []
foreach name, defines : {'fftw3': [], 'fftw3f': ['-DSINGLE_PRECISION']}
  fftw_clients += executable(
    'client-' + name,
    'client.c',
    c_args: defines,
    dependencies: [dependency(name), runtime_deps],
  )
endforeach
fftw_clients += executable(
  'resources',
  'resources.c',
  dependencies: [dependency('fftw3'), runtime_deps],
)

test(
  'FFTW drop-in',
  system_python,
  args: pytest_args,
  workdir: meson.current_source_dir(),
  env: {
    'EPICYCLE_TEST_DROP_IN': fftw_drop_in_dir,
    'EPICYCLE_TEST_CLIENTS': meson.current_build_dir(),
    'OPENBLAS_NUM_THREADS': '1',
  },
  depends: [fftw_drop_in, fftw_clients, driver_modules],
  priority: 10,
  timeout: 300,
  suite: 'fftw',
)
