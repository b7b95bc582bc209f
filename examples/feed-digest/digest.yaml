apiVersion: leather/v1
kind: Worker
metadata: {name: feed1}
spec: {url: "${feed1}", interval: 30m, output: {queue: news}}
---
apiVersion: leather/v1
kind: Worker
metadata: {name: feed2}
spec: {url: "${feed2}", interval: 30m, output: {queue: news}}
---
apiVersion: leather/v1
kind: Worker
metadata: {name: feed3}
spec: {url: "${feed3}", interval: 30m, output: {queue: news}}
---
apiVersion: leather/v1
kind: Agent
metadata: {name: digest}
spec: {systemPrompt: "You get news entries. Write a digest: group them by subject, and give each one line and its link."}
---
apiVersion: leather/v1
kind: Notifier
metadata: {name: phone}
spec: {type: ntfy, url: "${ntfy}"}
---
apiVersion: leather/v1
kind: Curing
metadata: {name: digest}
spec:
  queue: news
  key: "{{item.link ?? item.id}}"
  dedupe: 168h                      # A story that two feeds bring counts once.
  batch: {schedule: "${schedule}"}  # One run on all that waits, and none if nothing does.
  steps:
  - name: entries
    forEach: input
    set: {title: each.title, link: each.link, summary: each.summary}
  - agent: digest
  output:
  - type: notify
    backend: phone
    text: "{{len(input)}} new since yesterday\n\n{{output}}"
