name: notes
agent: helper
queue: inbox
