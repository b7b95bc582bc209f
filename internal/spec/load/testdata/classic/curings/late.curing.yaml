name: late
agent: triage-late
description: >
  Reads the queue.
  queue: not a key
queue: done
hide_types: [a]
timeout_seconds: 0
output:
  artifact: true
  notify: phone
