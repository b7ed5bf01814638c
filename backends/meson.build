backends_inc = [public_inc, include_directories('.')]

# Each driver that can be built adds its name: {'library': ..., 'dependencies': [...]}.
gpu_modules = {}

subdir('reference')
subdir('ir')
subdir('common')
subdir('cpu')
subdir('gpu')
subdir('cuda')
subdir('opencl')
subdir('vulkan')
subdir('h100')
