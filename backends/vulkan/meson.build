vulkan_option = get_option('vulkan')
vulkan_deps = [dependency('vulkan', required: vulkan_option)]
vulkan_deps += cc.find_library(
  'glslang',
  has_headers: 'glslang/Public/resource_limits_c.h',
  required: vulkan_option,
)
foreach name : ['glslang-default-resource-limits', 'SPIRV', 'stdc++']
  vulkan_deps += cc.find_library(name, required: vulkan_option)
endforeach

vulkan_found = true
foreach dep : vulkan_deps
  vulkan_found = vulkan_found and dep.found()
endforeach

if vulkan_found
  # A static glslang comes in parts that vary with its version, and its pkg-config file names some
  # that Debian does not ship.
  foreach name : [
    'MachineIndependent',
    'GenericCodeGen',
    'OGLCompiler',
    'OSDependent',
    'SPIRV-Tools-opt',
    'SPIRV-Tools',
  ]
    vulkan_deps += cc.find_library(name, required: false)
  endforeach

  gpu_modules += {
    'vulkan': {
      'library': static_library(
        'vulkan',
        'adapter.c',
        'commands.c',
        'compile.c',
        'device.c',
        'driver.c',
        'functions.c',
        'kernel.c',
        'memory.c',
        'native.c',
        'queue.c',
        'recording.c',
        'spirv.c',
        include_directories: backends_inc,
        dependencies: vulkan_deps[0].partial_dependency(compile_args: true, includes: true),
        gnu_symbol_visibility: 'hidden',
      ),
      'dependencies': vulkan_deps,
    },
  }
endif
