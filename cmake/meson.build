# The package for CMake's find_package(). Meson's cmake module would need CMake to be installed.
foreach name : ['epicycle-config.cmake', 'epicycle-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    format: 'cmake@',
    configuration: {
      'VERSION': meson.project_version(),
      'POINTER_BYTES': cc.sizeof('void *'),
      'LIBDIR': get_option('prefix') / get_option('libdir'),
      'INCLUDEDIR': get_option('prefix') / get_option('includedir'),
    },
    install_dir: get_option('libdir') / 'cmake/epicycle',
  )
endforeach
