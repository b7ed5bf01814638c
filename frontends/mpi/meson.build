mpi_dep = dependency('mpi', language: 'c', required: get_option('mpi'), include_type: 'system')
mpi_product = []
if not mpi_dep.found()
  subdir_done()
endif

# The header lies apart from the others, so that it is installed only with its library.
mpi_inc = include_directories('include')
mpi_lib = static_library(
  'epicycle-mpi-parts',
  'box.c',
  'context.c',
  'datatype.c',
  'exchange.c',
  'failure.c',
  'plan.c',
  'request.c',
  'route.c',
  'run.c',
  include_directories: mpi_inc,
  dependencies: [epicycle_dep, mpi_dep, runtime_deps],
  gnu_symbol_visibility: 'hidden',
)
libepicycle_mpi = shared_library(
  'epicycle-mpi',
  link_whole: mpi_lib,
  dependencies: [epicycle_dep, mpi_dep, runtime_deps],
  version: meson.project_version(),
  soversion: '0',
  install: true,
  install_rpath: '$ORIGIN',
)
mpi_product += libepicycle_mpi
epicycle_mpi_dep = declare_dependency(
  link_with: libepicycle_mpi,
  include_directories: mpi_inc,
  dependencies: [epicycle_dep, mpi_dep],
)
meson.override_dependency('epicycle-mpi', epicycle_mpi_dep)

install_headers('include/epicycle/mpi.h', subdir: 'epicycle')
import('pkgconfig').generate(
  libepicycle_mpi,
  libraries: mpi_dep,
  requires: libepicycle,
  description: 'Epicycle\'s FFTs over the ranks of an MPI communicator',
)

if not get_option('cli').disabled()
  epicycle_mpi_tool = executable(
    'epicycle-mpi',
    'tool/main.c',
    'tool/parts.c',
    'tool/together.c',
    'tool/transform.c',
    dependencies: [cli_common_dep, epicycle_mpi_dep],
    install: true,
    install_rpath: prefix_from_tool / get_option('libdir'),
  )
  mpi_product += epicycle_mpi_tool
endif
