servers:
  - name: pi
    command: shell-mcp shell-tools.json
