# "leather serve" runs this on its schedule, and "leather run" runs it now.
agent: my-agent
schedule: "0 9 * * *"
prompt: Give me one practical tip about {{topic}}.
parameters:
  topic: writing clear commit messages
