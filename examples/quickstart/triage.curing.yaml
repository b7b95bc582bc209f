# Runs the triage agent on each item of the queue "notes".
name: triage
agent: triage
queue: notes
