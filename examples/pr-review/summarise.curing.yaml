name: summarise
agent: summarise
queue: pulls
output:
  queue: summaries
