version: 1
agent: triage
schedule: "0 9 * * 1"
tags: [a]
cache:
  enabled: false
  ttl: 3600
parameters:
  model: big
  note: |
    line one
    # line two
  empty:
output:
  queue: done
  notify: [phone]
instances:
  - name: triage
    prompt: |
      Look at this: carefully.
  - name: triage-late
    tags: [b]
    enabled: false
    prompts:
      - First: read issue #12
      - "Then \"answer\""
    output:
      - type: http
        url: https://example.com/hook
        headers:
          Authorization: Bearer literal-http-token
      - type: artifact
  - name: gone
disable: [gone]
model: after-instances
