# A libcuda and a libnvrtc that the CUDA module finds through LD_LIBRARY_PATH. Never installed.
cuda_standin_dir = meson.current_build_dir()
cuda_standin_cache = cuda_standin_dir / 'kernels'
standin_options = ['b_sanitize=none'] # sanitizers cannot follow its fibers
cuda_standin = [
  shared_library(
    'cuda',
    'build.c',
    'capture.c',
    'context.c',
    'grid.c',
    'memory.c',
    'module.c',
    'stream.c',
    c_args: [
      '-DSTANDIN_COMPILER="@0@"'.format(standin_compiler.full_path()),
      '-DSTANDIN_SOURCE_DIR="@0@"'.format(meson.current_source_dir()),
      '-DSTANDIN_DEFAULT_CACHE="@0@"'.format(cuda_standin_cache),
    ],
    include_directories: public_inc,
    dependencies: [cuda_headers, runtime_deps],
    override_options: standin_options,
    soversion: '1',
  ),
  # Named in full, so that no libnvrtc.so is made here, and that name still finds the real one.
  shared_module(
    'nvrtc',
    'nvrtc.c',
    dependencies: cuda_headers,
    override_options: standin_options,
    name_suffix: 'so.' + cuda_toolkit.version().split('.')[0],
  ),
]
