cuda_sources = files(
  'capture.c',
  'compiler.c',
  'device.c',
  'driver.c',
  'find_nvrtc.c',
  'kernel.c',
  'library.c',
  'memory.c',
  'native.c',
  'queue.c',
)

# Only the toolkit's headers are used: the module opens libcuda and libnvrtc when it runs.
# A wheel takes them from NVIDIA's Python packages, which pyproject.toml requires.
packaged_headers = []
if get_option('wheel') and not get_option('cuda').disabled()
  packaged_headers = run_command(
    import('python').find_installation(),
    files('find_packaged_headers.py'),
    check: true,
  ).stdout().strip().split('\n')
endif
if packaged_headers.length() == 2
  cuda_headers = declare_dependency(
    compile_args: ['-isystem' + packaged_headers[0], '-isystem' + packaged_headers[1]],
  )
else
  cuda_toolkit = dependency('cuda', required: get_option('cuda'))
  cuda_headers = cuda_toolkit.partial_dependency(compile_args: true, includes: true).as_system()
endif
if (
  cuda_headers.found()
  and cc.has_header('nvrtc.h', dependencies: cuda_headers, required: get_option('cuda'))
)
  gpu_modules += {
    'cuda': {
      'library': static_library(
        'cuda',
        cuda_sources,
        include_directories: backends_inc,
        dependencies: cuda_headers,
        gnu_symbol_visibility: 'hidden',
      ),
      'dependencies': [],
    },
  }
endif
