agent: digest
schedule: ${schedule}
prompt: Write the digest for this morning.
output:
  - type: file
    path: ${folder}/status-{{date}}.md
