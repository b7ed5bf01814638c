cli_deps = [
  dependency('sndfile', required: get_option('cli')),
  dependency('cairo', required: get_option('cli')),
  dependency('jansson', required: get_option('cli')),
]
foreach dep : cli_deps
  if not dep.found()
    subdir_done()
  endif
endforeach

# The tool finds the library relative to itself, so that an installation can be moved.
prefix_from_tool = '$ORIGIN'
foreach folder : get_option('bindir').split('/')
  prefix_from_tool += '/..'
endforeach

epicycle_cli = executable(
  'epicycle',
  'array.c',
  'bench.c',
  'convolve.c',
  'devices.c',
  'explain.c',
  'feed.c',
  'figure.c',
  'main.c',
  'npy.c',
  'op.c',
  'operation.c',
  'options.c',
  'output.c',
  'output_array.c',
  'plot_heat_map.c',
  'plot_spectra.c',
  'report.c',
  'source.c',
  'source_audio.c',
  'source_read.c',
  'source_sigmf.c',
  'spectral.c',
  'transform.c',
  'validate.c',
  'workload.c',
  dependencies: [epicycle_dep, cli_deps, cc.find_library('m', required: false)],
  install: true,
  install_rpath: prefix_from_tool / get_option('libdir'),
)
