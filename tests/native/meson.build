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

native_test_lib = static_library('native-tests', 'shared.c', dependencies: harness_dep)
image_test_lib = static_library('image-tests', 'images.c', dependencies: harness_dep)
native_tests = {}
foreach backend, example : native_examples
  has_images = backend != 'cuda'
  native_tests += {
    backend: executable(
      'native-' + backend,
      backend + '.c',
      has_images ? backend + '_images.c' : [],
      c_args: get_option('b_sanitize') == 'none' ? [] : '-DSANITIZED',
      link_with: native_test_lib,
      link_whole: has_images ? image_test_lib : [],
      dependencies: [harness_dep, example['api']],
    ),
  }
  test(
    'native objects on ' + backend,
    native_tests[backend],
    env: test_backends[backend],
    depends: test_needs[backend],
    priority: 10,
    timeout: 3000,
    suite: 'native',
  )
endforeach

# Oclgrind has the two-channel formats that PoCL lacks, checks each texel's bounds, and is quick.
if modules.has_key('opencl') and oclgrind.found()
  test(
    'images under oclgrind',
    find_program('../drivers/oclgrind.sh'),
    args: [oclgrind.full_path(), 'nothing', native_tests['opencl'], 'every_format'],
    env: test_backends['opencl'] + {'EPICYCLE_TEST_FULL': '1'},
    depends: test_needs['opencl'],
    timeout: 1200,
    suite: 'drivers',
  )
endif
