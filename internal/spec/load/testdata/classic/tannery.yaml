hide_dir: .state/hides
curing_dir: curings
webhooks:
  - name: github
    source: github
    secret: {{env:HOOK}}
  - name: plain
    path: /hooks/plain
    secret: "literal-hook #secret"
  - name: shadowed
    path: /hooks/plain
routes:
  - name: prs
    match:
      source: github
      event_type: pull_request
    curing: same
    queue_pattern: pr/{{correlation_id}}
  - match:
      source: plain
    curing: late
    queue: done
queues:
  done:
    concurrency: 2
    max_attempts: 3
    poll_interval: 1s
