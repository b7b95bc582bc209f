<?xml version="1.0" encoding="utf-8"?>
<rss version="2.0">
  <channel>
    <title>Town news</title>
    <item><link>https://news.example/ferry</link><title>The ferry runs again</title><description>Repairs ended a week early.</description></item>
    <item><link>https://news.example/market</link><title>The market moves</title><description>It is on the quay from May.</description></item>
  </channel>
</rss>
