name: review
agent: review
queue: summaries
