# The C++ interface adds no behaviour, so one backend is enough.
has_cpp = add_languages('cpp', native: false, required: false)
cpp_options = ['cpp_std=c++17', 'optimization=0', 'warning_level=3']
if has_cpp
  test(
    'C++ interface',
    executable(
      'cpp-interface',
      'interface.cpp',
      cpp_args: '-Wshadow',
      dependencies: harness_dep,
      override_options: cpp_options,
    ),
    env: test_backends['cpu'],
    suite: 'cpp',
  )
endif
