# Only the toolkit's headers are used: the module opens libcuda and libnvrtc when it runs.
cuda_toolkit = dependency('cuda', required: get_option('cuda'))
cuda_headers = cuda_toolkit.partial_dependency(compile_args: true, includes: true).as_system()
if (
  cuda_toolkit.found()
  and cc.has_header('nvrtc.h', dependencies: cuda_headers, required: get_option('cuda'))
)
  gpu_modules += {
    'cuda': {
      'library': static_library(
        'cuda',
        'capture.c',
        'compiler.c',
        'device.c',
        'driver.c',
        'kernel.c',
        'library.c',
        'memory.c',
        'native.c',
        'queue.c',
        include_directories: backends_inc,
        dependencies: cuda_headers,
        gnu_symbol_visibility: 'hidden',
      ),
      'dependencies': [],
    },
  }
endif
