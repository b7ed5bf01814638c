opencl_dep = dependency('OpenCL', required: get_option('opencl'))
if opencl_dep.found()
  gpu_modules += {
    'opencl': {
      'library': static_library(
        'opencl',
        'device.c',
        'driver.c',
        'kernel.c',
        'memory.c',
        'native.c',
        'queue.c',
        include_directories: backends_inc,
        dependencies: opencl_dep.partial_dependency(compile_args: true, includes: true),
        gnu_symbol_visibility: 'hidden',
      ),
      'dependencies': [opencl_dep],
    },
  }
endif
