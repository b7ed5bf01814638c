# For each backend whose API a program can link here: its example, and what that links.
native_examples = {}
if has_cuda_standin
  native_examples += {
    'cuda': {
      'name': 'cuda_graph',
      'api': declare_dependency(link_with: cuda_standin[0], dependencies: cuda_headers),
    },
  }
endif
if modules.has_key('opencl')
  native_examples += {'opencl': {'name': 'opencl_events', 'api': opencl_dep}}
endif
if modules.has_key('vulkan')
  native_examples += {
    'vulkan': {
      'name': 'vulkan_blur',
      'api': declare_dependency(
        link_with: static_library(
          'vulkan-app',
          '../../docs/examples/vulkan_app.c',
          dependencies: vulkan_deps[0],
        ),
        include_directories: '../../docs/examples',
        dependencies: vulkan_deps[0],
      ),
    },
  }
endif
