# Each input names its label, so that the echo provider passes too.
# With a real model, add harder cases: leather test --from-run RUN prints one.
apiVersion: leather/v1
kind: Eval
metadata: {name: sorter}
spec:
  agent: sorter
  gate: true
  cases:
    - name: crash-report
      input: I found a bug. The app dies on start.
      expect: {regex: "(?i)bug"}
    - name: wish
      input: Please add a dark mode feature.
      expect: {regex: "(?i)feature", notContains: [bug]}
