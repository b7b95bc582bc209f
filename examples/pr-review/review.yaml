apiVersion: leather/v1
kind: Webhook
metadata: {name: github}
spec: {secret: {env: GITHUB_WEBHOOK_SECRET}}
---
apiVersion: leather/v1
kind: Route
metadata: {name: pushed}
spec:
  match:
    source: github
    eventType: pull_request
    when: input.action in ["opened", "synchronize", "ready_for_review"] && input.pull_request.draft != true
      && "${repository}" in ["", input.repository.full_name]
  curing: review
  vars: {repo: "{{input.repository.full_name}}", number: "{{input.number}}"}
---
apiVersion: leather/v1
kind: Agent
metadata: {name: reviewer}
spec: {systemPrompt: "You review the patch of one file. Give its name, and then each fault in one line."}
---
apiVersion: leather/v1
kind: Agent
metadata: {name: editor}
spec: {systemPrompt: You get notes on the files of a pull request. Write one short review comment from them.}
---
apiVersion: leather/v1
kind: Curing
metadata: {name: review}
spec:
  queue: pulls
  key: "{{vars.repo}}#{{vars.number}}"
  debounce: ${quiet} # Five pushes in a row cost one review, of the last.
  supersede: true    # A push during the review starts it again.
  steps:
  - name: pages      # GitHub lists 100 files on a page.
    forEach: 1..int(ceil(input.pull_request.changed_files / 100))
    http:
      url: "${github}/repos/{{vars.repo}}/pulls/{{vars.number}}/files?per_page=100&page={{each}}"
      headers: {Authorization: "Bearer {{env:GITHUB_TOKEN}}"}
  - name: notes
    forEach: filter(flatten(steps.pages), .patch != nil)
    agent: reviewer
    input: "{{each.filename}}\n{{each.patch}}"
  - name: comment
    when: len(steps.notes) > 0
    agent: editor
  output:
  - type: http
    when: steps.comment != nil
    url: "${github}/repos/{{vars.repo}}/issues/{{vars.number}}/comments"
    headers: {Authorization: "Bearer {{env:GITHUB_TOKEN}}"}
    body: {body: "{{string(steps.comment)}}"}
