servers:
  - name: shell
    transport: stdio
    command: ../../shell-mcp shell-tools.json
    env:
      - name: GH_TOKEN
        pass: gh/token
        env: GH
  - name: other
    command: /opt/my tools/server
    args: [--port, 0123]
    env:
      API_KEY: literal-env-key
      HOME: {{env:HOME}}
