name: advise
agent: advise
queue: blocked
