check_dep = dependency('check', required: get_option('tests'))
if check_dep.found()
  subdir('support')
  subdir('unit')
  subdir('conformance')
  if is_variable('epicycle_cli')
    subdir('cli')
  endif
endif
subdir('bench')
