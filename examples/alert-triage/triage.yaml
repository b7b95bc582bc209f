apiVersion: leather/v1
kind: Webhook
metadata: {name: alertmanager}
spec: {scheme: bearer, secret: {env: ALERTS_TOKEN}}
---
apiVersion: leather/v1
kind: Route
metadata: {name: alerts}
spec: {match: {source: alertmanager}, curing: triage}
---
apiVersion: leather/v1
kind: Agent
metadata: {name: triage}
spec: {systemPrompt: "You get an alert and the output of a diagnostic command. Say in two lines what is wrong, and what to do first."}
---
apiVersion: leather/v1
kind: Notifier
metadata: {name: pager}
spec: {type: ntfy, url: "${ntfy}"}
---
apiVersion: leather/v1
kind: Curing
metadata: {name: triage}
spec:
  queue: alerts
  key: "{{input.groupKey}}"    # Each incident has a state of its own.
  steps:
  - name: disk
    when: input.status == "firing" && state.open == nil
    run: [df, -k, --, "{{input.commonLabels.mountpoint ?? '/'}}"]
    timeout: 20s
    onError: continue          # A command that fails is news too.
  - name: advice
    when: steps.disk != nil
    agent: triage
    input: "{{input.commonLabels}}\n{{input.commonAnnotations}}\n\n{{steps.disk}}"
    onError: continue          # The page goes out even without advice.
  remember:
    open: 'input.status == "firing" ? true : nil'
  output:
  - type: notify
    backend: pager
    when: steps.disk != nil
    text: "Firing: {{input.commonLabels.alertname ?? input.groupKey}}\n{{steps.advice}}"
  - type: notify
    backend: pager
    when: input.status == "resolved" && state.open != nil
    text: "Cleared: {{input.commonLabels.alertname ?? input.groupKey}}"
