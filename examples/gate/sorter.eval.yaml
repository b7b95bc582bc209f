# A new revision of the agent serves only once it has passed these.
name: sorter
agent: sorter
gate: true
cases:
  - name: crash
    input: The app dies on start.
    expect: {regex: "(?i)bug"}
