# Runs the greeter on a schedule. "leather trigger lifecycle/greeter" runs it now.
agent: greeter
schedule: ${schedule}
prompt: It is {{now}}. Greet the team in one line.
output:
  - type: artifact
