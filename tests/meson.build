subdir('support')
subdir('unit')
subdir('conformance')
subdir('bench')
