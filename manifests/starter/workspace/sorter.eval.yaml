# yaml-language-server: $schema=.schemas/eval.json
# An Eval is an agent's test. With gate: true, a server uses an edited agent only once it has passed.
name: sorter
agent: sorter
gate: false
cases:
  - name: crash
    input: The app dies on start.
    expect: {regex: "(?i)bug"}
  - name: wish
    input: A dark theme would be nice to have.
    expect: {regex: "(?i)idea"}
