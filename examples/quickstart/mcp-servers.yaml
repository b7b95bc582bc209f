servers:
  - name: shell
    command: shell-mcp shell-tools.json
