conformance = executable(
  'conformance',
  'axes.c',
  'chains.c',
  'convolutions.c',
  'filters.c',
  'fusion.c',
  'gpu_fusion.c',
  'gpu_schedules.c',
  'instruction_sets.c',
  'large.c',
  'layouts.c',
  'lengths.c',
  'pipeline_case.c',
  'pipeline_refusals.c',
  'pipelines.c',
  'precisions.c',
  'process.c',
  'property.c',
  'queues.c',
  'random_chain.c',
  'refusals.c',
  'reports.c',
  'schedules.c',
  'scratch.c',
  'signal_answers.c',
  'signal_case.c',
  'signal_errors.c',
  'signal_movement.c',
  'signal_reductions.c',
  'signal_square.c',
  'signal_table.c',
  'signal_values.c',
  'smooth.c',
  'streams.c',
  'transform_case.c',
  'trigonometric.c',
  dependencies: harness_dep,
)

# Each part is a test on each backend: the arguments that select it, and its seconds where kernels
# are compiled.
conformance_parts = {
  'signal operations': [['signal_'], 40],
  'lengths': [['smooth/', 'lengths/', 'large/'], 60],
  'layouts': [['axes/', 'layouts/', 'precisions/', 'trigonometric/'], 60],
  'reported inputs': [['reports/'], 30],
  'random transforms': [['property/', 'schedules/'], 60],
  'pipelines': [['pipelines/', 'pipeline_refusals/', 'chains/', 'fusion/', 'convolutions/', 'streams/'], 30],
  'the API': [['queues/', 'refusals/', 'scratch/', 'process/'], 10],
}

# PoCL and lavapipe take a second to build a kernel, so the quick suite samples its cases there.
# The CUDA stand-in runs them all, from the same IR.
samples = {'opencl': '4', 'vulkan': '3'}

foreach backend, environment : test_backends
  foreach part, settings : conformance_parts
    sample = part in ['reported inputs', 'the API'] ? '1' : samples.get(backend, '1')
    test(
      '@0@ on @1@'.format(part, backend),
      conformance,
      args: settings[0],
      env: environment + {'EPICYCLE_TEST_SAMPLE': sample},
      depends: test_needs[backend],
      priority: modules.has_key(backend) ? settings[1] : 0,
      timeout: 3000,
      suite: 'conformance',
    )
  endforeach
endforeach

test(
  'transforms on each of cpu\'s instruction sets',
  conformance,
  args: 'instruction_sets/',
  env: test_backends['cpu'],
  timeout: 3000,
  suite: 'conformance',
)
test(
  'pipelines that filter rows on cpu',
  conformance,
  args: 'filters/',
  env: test_backends['cpu'],
  timeout: 3000,
  suite: 'conformance',
)
foreach isa : ['avx2', 'baseline']
  test(
    'signal operations and pipelines on cpu, capped at ' + isa,
    conformance,
    args: [
      'signal_table/',
      'signal_answers/',
      'signal_reductions/',
      'signal_square/',
      'pipelines/',
      'filters/',
      'streams/',
    ],
    env: test_backends['cpu'] + {'EPICYCLE_CPU_ISA': isa},
    timeout: 3000,
    suite: 'conformance',
  )
endforeach

if modules.has_key('cuda')
  test(
    'square against NPP on cuda',
    executable(
      'npp-square',
      'npp_square.c',
      'signal_case.c',
      'signal_values.c',
      dependencies: [harness_dep, cuda_headers],
    ),
    timeout: 300,
    suite: 'bundle',
  )
endif
