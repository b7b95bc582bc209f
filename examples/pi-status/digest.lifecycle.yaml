agent: digest
schedule: "0 7 * * *"
prompt: Write the digest for this morning.
output:
  - type: file
    path: out/status-{{date}}.md
