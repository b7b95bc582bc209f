# Runs the greeter every hour. "leather trigger lifecycle/greeter" runs it now.
agent: greeter
schedule: "@hourly"
prompt: It is {{now}}. Greet the team in one line.
output:
  - type: artifact
