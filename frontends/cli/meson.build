# The tool finds the library relative to itself, so that an installation can be moved.
prefix_from_tool = '$ORIGIN'
foreach folder : get_option('bindir').split('/')
  prefix_from_tool += '/..'
endforeach

cli_inc = include_directories('..')

# What the tool for MPI uses too.
cli_common_lib = static_library(
  'cli-common',
  'array.c',
  'commands/transform_request.c',
  'io/files.c',
  'io/npy.c',
  'io/output.c',
  'io/output_array.c',
  'io/source_convert.c',
  'io/source_file.c',
  'option_values.c',
  'options.c',
  'report.c',
  'suggestion.c',
  include_directories: cli_inc,
  dependencies: epicycle_dep,
)
cli_common_dep = declare_dependency(
  link_with: cli_common_lib,
  include_directories: cli_inc,
  dependencies: [epicycle_dep, cc.find_library('m', required: false)],
)

cli_deps = [
  dependency('sndfile', required: get_option('cli')),
  dependency('cairo', required: get_option('cli')),
  dependency('jansson', required: get_option('cli')),
  dependency('libmpg123', required: get_option('cli')),
  cc.find_library('csv', has_headers: 'csv.h', required: get_option('cli')),
  dependency('dl'),
]
libarchive = dependency('libarchive', required: get_option('cli'))
foreach dep : cli_deps + libarchive
  if not dep.found()
    subdir_done()
  endif
endforeach

epicycle_cli = executable(
  'epicycle',
  'commands/bench.c',
  'commands/chain.c',
  'commands/convolve.c',
  'commands/devices.c',
  'commands/explain.c',
  'commands/filter.c',
  'commands/info.c',
  'commands/op.c',
  'commands/operation.c',
  'commands/spectral.c',
  'commands/spectrogram.c',
  'commands/transform.c',
  'commands/tune.c',
  'commands/validate.c',
  'commands/workload.c',
  'io/feed.c',
  'io/formats/audio.c',
  'io/formats/audio_write.c',
  'io/formats/mp3.c',
  'io/formats/sigmf.c',
  'io/formats/sigmf_write.c',
  'io/formats/table.c',
  'io/formats/table_cells.c',
  'io/formats/table_time.c',
  'io/formats/tar.c',
  'io/formats/wav.c',
  'io/source.c',
  'io/source_read.c',
  'io/source_select.c',
  'io/writer.c',
  'main.c',
  'plot/axis.c',
  'plot/figure.c',
  'plot/heat_map.c',
  'plot/options.c',
  'plot/spectra.c',
  dependencies: [cli_common_dep, cli_deps, libarchive.partial_dependency(compile_args: true)],
  install: true,
  install_rpath: prefix_from_tool / get_option('libdir'),
  # Meson would otherwise keep room for that with an entry relative to the working directory.
  build_rpath: prefix_from_tool / get_option('libdir'),
)
