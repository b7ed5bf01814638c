project(
  'epicycle',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0.0',
  default_options: [
    'c_std=c11',
    'buildtype=release',
    'warning_level=2',
    'pkgconfig.relocatable=true',
  ],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-Wshadow',
  '-Wstrict-prototypes',
  '-Wmissing-prototypes',
  '-Wvla',
  language: 'c',
)
if get_option('fuzzers')
  add_project_arguments('-fsanitize=fuzzer-no-link', '-fno-sanitize-recover=all', language: 'c')
endif

runtime_deps = [dependency('threads'), dependency('dl'), cc.find_library('m', required: false)]
public_inc = include_directories('include')
core_inc = include_directories('core')

subdir('backends')
subdir('core')

libepicycle = shared_library(
  'epicycle',
  link_whole: [core_lib, reference_lib, cpu_lib],
  link_with: common_lib,
  dependencies: runtime_deps,
  # Threads keep destructors and pool workers in the library's code.
  link_args: '-Wl,-z,nodelete',
  version: meson.project_version(),
  soversion: '0',
  install: true,
)
epicycle_dep = declare_dependency(link_with: libepicycle, include_directories: public_inc)
meson.override_dependency('epicycle', epicycle_dep)

install_subdir('include/epicycle', install_dir: get_option('includedir'))
import('pkgconfig').generate(
  libepicycle,
  description: 'FFTs and signal operations on CUDA, OpenCL, Vulkan and the CPU',
)
subdir('cmake')

# A wheel is for the Python that builds it, and holds the modules inside its package. Otherwise the
# package is only tested, with the system's Python, because that is where its packages put SciPy.
module_install = {}
if get_option('wheel')
  python = import('python').find_installation(pure: false)
  module_install = {
    'install_dir': python.get_install_dir() / 'epicycle',
    'install_tag': 'python-runtime',
  }
else
  python = import('python').find_installation(
    import('fs').exists('/usr/bin/python3') ? '/usr/bin/python3' : 'python3',
    pure: false,
    required: get_option('tests').disable_auto_if(meson.is_subproject()),
  )
endif

# Declared here so that they lie beside the library in the build tree, as they do when installed.
modules = {}
module_map = meson.current_source_dir() / 'backends/module.map'
driver_modules = []
foreach name, module : gpu_modules + {'h100': h100_module}
  driver_modules += shared_module(
    'epicycle-' + name,
    link_whole: module['library'],
    link_with: [gpu_lib, common_lib],
    dependencies: [runtime_deps, module['dependencies']],
    link_args: ['-Wl,--no-undefined', '-Wl,--version-script=' + module_map],
    link_depends: module_map,
    install: true,
    kwargs: module_install,
  )
  if name in gpu_modules
    modules += {name: driver_modules[-1]}
  endif
endforeach

subdir('frontends/cli')
subdir('frontends/fftw')
subdir('frontends/python')
subdir('frontends/mpi')

# `ninja product` builds what is installed, and no test.
product = [libepicycle, driver_modules, get_variable('epicycle_cli', []), fftw_drop_in]
product += mpi_product
alias_target('product', product)
if get_option('wheel')
  alias_target('wheel', python_package, driver_modules)
endif

# A project that takes this one as a subproject gets its tests only by asking.
if not meson.is_subproject() or get_option('tests').enabled()
  subdir('tests')
  if check_dep.found()
    subdir('docs/examples')
  endif
endif
