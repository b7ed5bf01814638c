harness_inc = include_directories('.', '../..', '../../backends', '../../core')
harness_lib = static_library(
  'harness',
  '../../backends/reference/element.c',
  'folder.c',
  'guarded.c',
  'harness.c',
  'imports.c',
  include_directories: harness_inc,
  dependencies: [check_dep, epicycle_dep],
)
harness_dep = declare_dependency(
  link_with: harness_lib,
  include_directories: harness_inc,
  dependencies: [check_dep, epicycle_dep, runtime_deps],
)

# A locale with a decimal comma, built here so that the tests need none installed.
localedef = find_program('localedef', required: false)
test_locale = []
locale_env = {}
if localedef.found() and import('fs').exists('/usr/share/i18n/locales/de_DE')
  test_locale = custom_target(
    output: 'de_DE.UTF-8',
    command: [localedef, '-i', 'de_DE', '-f', 'UTF-8', '@OUTPUT@'],
  )
  locale_env = {'LOCPATH': meson.current_build_dir()}
endif

cache_env = {'EPICYCLE_CACHE_DIR': meson.current_build_dir() / 'cache'}

# The environment in which each backend that was built is tested.
test_backends = {}
foreach name : ['cpu', 'reference'] + modules.keys()
  test_backends += {name: {'EPICYCLE_BACKEND': name} + cache_env + locale_env}
endforeach

# A backend's tests depend on these targets.
test_needs = {}
foreach name : test_backends.keys()
  test_needs += {name: modules.has_key(name) ? [modules[name], test_locale] : [test_locale]}
endforeach

if modules.has_key('vulkan')
  test_backends += {
    'vulkan': test_backends['vulkan'] + {
      'VK_INSTANCE_LAYERS': 'VK_LAYER_KHRONOS_validation',
      'VK_LAYER_SETTINGS_PATH': meson.current_source_dir(),
    },
  }
endif

standin_compiler = find_program('c++', required: false)
has_cuda_standin = (
  modules.has_key('cuda')
  and standin_compiler.found()
  and host_machine.cpu_family() == 'x86_64'
)
if has_cuda_standin
  subdir('cuda_standin')
  test_backends += {
    'cuda': test_backends['cuda'] + {
      'LD_LIBRARY_PATH': cuda_standin_dir,
      'CUDA_STANDIN_CACHE': cuda_standin_cache,
    },
  }
  test_needs += {'cuda': test_needs['cuda'] + cuda_standin}
endif

# More implementations, which `./dev test --full` fetches. Each has a backend, and the arguments of
# with-extra that select it. Their tests are in the suite `extras`, and run each quick case.
with_extra = find_program('with-extra')
extras = meson.project_build_root() / 'extras'
other_devices = {}
foreach name, device : {
  'SwiftShader': [
    'vulkan',
    'swiftshader',
    ['VK_ICD_FILENAMES=@0@/usr/lib/chromium/vk_swiftshader_icd.json'],
  ],
  'a current lavapipe': [
    'vulkan',
    'lavapipe',
    ['VK_ICD_FILENAMES=@0@/share/vulkan/icd.d/lvp_icd.x86_64.json', 'LD_PRELOAD=@0@/lib/libstdc++.so.6'],
  ],
  'Intel\'s OpenCL': [
    'opencl',
    'intel-opencl',
    ['OCL_ICD_VENDORS=@0@/etc/OpenCL/vendors', 'LD_PRELOAD=@0@/lib/libstdc++.so.6'],
  ],
}
  if modules.has_key(device[0])
    arguments = [extras / device[1], 'EPICYCLE_TEST_FULL=0']
    foreach variable : device[2]
      arguments += variable.format(extras / device[1])
    endforeach
    other_devices += {name: {'backend': device[0], 'arguments': arguments}}
  endif
endforeach
