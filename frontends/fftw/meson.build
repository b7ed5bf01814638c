# Only FFTW's header is used: it declares what the drop-in exports.
fftw_header = dependency('fftw3', required: get_option('fftw')).partial_dependency(
  compile_args: true,
  includes: true,
)
fftw_drop_in = []
fftw_drop_in_dir = meson.current_build_dir()
if not fftw_header.found()
  subdir_done()
endif

foreach name, defines : {'fftw3': [], 'fftw3f': ['-DSINGLE_PRECISION']}
  settings = {
    'c_args': defines,
    'dependencies': [epicycle_dep, fftw_header, runtime_deps],
    'gnu_symbol_visibility': 'hidden',
    'soversion': '3',
    'install': true,
    'install_dir': get_option('libdir') / 'epicycle/fftw',
    'install_rpath': '$ORIGIN:$ORIGIN/../..',
    # Meson would otherwise keep room for that with an entry relative to the working directory.
    'build_rpath': '$ORIGIN/.',
  }
  main = shared_library(
    name,
    'copy.c',
    'fortran.c',
    'passes.c',
    'plan.c',
    'planners.c',
    'queries.c',
    'solver.c',
    'threads.c',
    'wisdom.c',
    kwargs: settings,
  )
  fftw_drop_in += main
  foreach companion : ['_threads', '_omp']
    fftw_drop_in += shared_library(name + companion, 'threads.c', link_with: main, kwargs: settings)
  endforeach
endforeach
