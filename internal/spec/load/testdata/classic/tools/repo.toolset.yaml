name: repo
tools:
  - status
  - ping
