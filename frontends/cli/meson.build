# The tool finds the library relative to itself, so that an installation can be moved.
prefix_from_tool = '$ORIGIN'
foreach folder : get_option('bindir').split('/')
  prefix_from_tool += '/..'
endforeach

# What the tool for MPI uses too.
cli_common_lib = static_library(
  'cli-common',
  'array.c',
  'npy.c',
  'options.c',
  'output.c',
  'output_array.c',
  'report.c',
  'source_convert.c',
  'source_file.c',
  'transform_request.c',
  dependencies: epicycle_dep,
)
cli_common_dep = declare_dependency(
  link_with: cli_common_lib,
  include_directories: include_directories('..'),
  dependencies: [epicycle_dep, cc.find_library('m', required: false)],
)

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

epicycle_cli = executable(
  'epicycle',
  'bench.c',
  'convolve.c',
  'devices.c',
  'explain.c',
  'feed.c',
  'figure.c',
  'main.c',
  'op.c',
  'operation.c',
  'plot_heat_map.c',
  'plot_spectra.c',
  'source.c',
  'source_audio.c',
  'source_read.c',
  'source_sigmf.c',
  'spectral.c',
  'transform.c',
  'tune.c',
  'validate.c',
  'workload.c',
  dependencies: [cli_common_dep, cli_deps],
  install: true,
  install_rpath: prefix_from_tool / get_option('libdir'),
  # Meson would otherwise keep room for that with an entry relative to the working directory.
  build_rpath: prefix_from_tool / get_option('libdir'),
)
