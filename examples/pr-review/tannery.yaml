webhooks:
  - name: github
    secret: {env: GITHUB_WEBHOOK_SECRET}
routes:
  - name: opened
    match:
      source: github
      event_type: pull_request
      when: body.action == "opened" && body.pull_request.draft != true
    hide_kind: pull_request
    curing: summarise
queues:
  pulls: {concurrency: 2, max_depth: 100}
