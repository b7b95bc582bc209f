apiVersion: leather/v1
kind: Worker
metadata: {name: page}
spec: {url: "${page}", format: page, interval: "${interval}", output: {queue: looks}}
---
apiVersion: leather/v1
kind: Agent
metadata: {name: explainer}
spec: {systemPrompt: You get the lines that were removed from a web page and added to it. Say in plain words what has changed.}
---
apiVersion: leather/v1
kind: Notifier
metadata: {name: phone}
spec: {type: ntfy, url: "${ntfy}"}
---
apiVersion: leather/v1
kind: Curing
metadata: {name: watch}
spec:
  queue: looks
  steps:
  - name: page
    set: {lines: 'split(string(input), "\n")'}
  - name: change               # The model reads only the lines that differ.
    when: state.lines != nil   # The first look has nothing to compare with.
    set:
      removed: "filter(state.lines, # not in steps.page.lines)"
      added: "filter(steps.page.lines, # not in state.lines)"
  - name: news
    when: len(steps.change.removed) + len(steps.change.added) > 0
    agent: explainer
  remember:
    lines: steps.page.lines
  output:
  - type: notify
    backend: phone
    when: steps.news != nil
    text: "{{item.title ?? 'The page'}} has changed\n{{steps.news}}"
