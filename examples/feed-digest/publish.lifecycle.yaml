# With no schedule, it takes each digest as it comes.
agent: publish
queue_input: digests
output:
  - type: file
    path: out/digest-{{date}}.md
