# Each of these makes a build of its own in this folder, and runs tests there.
foreach name, kind : {
  'ASan and UBSan': 'address',
  'TSan': 'thread',
  'aarch64 under qemu': 'aarch64',
}
  test(
    name,
    find_program('run'),
    args: [kind, meson.current_build_dir()],
    is_parallel: false,
    timeout: 1200,
    suite: 'builds',
  )
endforeach
