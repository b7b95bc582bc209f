# Runs once both checks of a build have answered.
name: gate
agent: gate
queue_prefix: gate
collect_size: 2
collect_timeout_seconds: ${wait}
output:
  branches:
    - when: output contains "FAIL"
      queue: blocked
