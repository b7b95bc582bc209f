name: web
system_prompt_append: |
  Use the web.
required_env:
  - TOKEN
extract:
  - tool: fetch
    pattern: "^id: (\d+)"
    store: id
tools:
  - name: fetch
    description: Fetch a page (any; # of pages is one)
    http:
      url: {{env:BASE}}/page/{{.id}}
      headers:
        Authorization: Bearer {{env:TOKEN}}
      query:
        api_key: literal-query-key
      body:
        channel: #general
        extra: {"a": 1}
    max_repeats: -1
    retry:
      max_attempts: 3
  - name: list
    type: sh
  - name: status
    description: |
      Show the status.
    type: mcp
    mcp:
      server: shell
      tool: git_status
    parameters:
      type: object
      properties:
        short: {type: boolean, default: true}
description: after the tools
