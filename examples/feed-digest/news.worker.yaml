# Queues each entry of the feed once.
name: news
url: {env: FEED_URL}
interval: 15m
output:
  queue: entries
