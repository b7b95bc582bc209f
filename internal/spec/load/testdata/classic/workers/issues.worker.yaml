name: issues
type: http_poll
interval: 5m
url: "https://example.com/issues"
headers:
  Authorization: token {{env:GH}}
output:
  queue: issues
  dedup_key: .number
