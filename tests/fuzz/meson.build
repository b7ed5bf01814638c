fuzz_inc = [public_inc, harness_inc, cli_inc]
paper_gpu = shared_module(
  'epicycle-paper',
  'paper_gpu.c',
  link_with: [gpu_lib, common_lib],
  include_directories: fuzz_inc,
  dependencies: runtime_deps,
)
request_lib = static_library('request', 'request.c', include_directories: fuzz_inc)

# Each target's own sources besides NAME.c, and the libraries that it links.
fuzz_targets = {
  'backend': [[], [core_lib]],
  'cache_entry': [[], [gpu_lib, common_lib]],
  'npy': [files('../../frontends/cli/io/npy.c'), []],
  'plan_cpu': [files('../../backends/reference/element.c'), [request_lib, libepicycle]],
  'plan_gpu': [[], [request_lib, libepicycle]],
  'wisdom': [[], [libepicycle]],
}

has_fuzzers = get_option('fuzzers')
replay_lib = static_library('replay', 'replay.c', dependencies: harness_dep)
fuzzers = [paper_gpu]
foreach name, parts : fuzz_targets
  fuzzer = executable(
    'fuzz-' + name,
    name + '.c',
    parts[0],
    c_args: '-DPAPER_FOLDER="@0@"'.format(meson.current_build_dir()),
    link_with: parts[1],
    link_whole: has_fuzzers ? [] : [replay_lib],
    link_args: has_fuzzers ? ['-fsanitize=fuzzer'] : [],
    include_directories: fuzz_inc,
    dependencies: has_fuzzers ? runtime_deps : harness_dep,
  )
  fuzzers += fuzzer
  if not has_fuzzers
    test(
      'corpus of ' + name,
      fuzzer,
      env: {'FUZZ_INPUTS': meson.current_source_dir() / 'corpus' / name / '*'},
      depends: paper_gpu,
      timeout: 120,
      suite: 'fuzz',
    )
  endif
endforeach
alias_target('fuzzers', fuzzers)

test(
  'fuzzers',
  find_program('run'),
  args: ['--if-full', meson.current_build_dir() / 'clang', '20'],
  is_parallel: false,
  timeout: 600,
  suite: 'fuzz',
)
