<?xml version="1.0" encoding="utf-8"?>
<rss version="2.0">
  <channel>
    <title>Harbour news</title>
    <item><link>https://news.example/ferry</link><title>The ferry runs again</title><description>Repairs ended a week early.</description></item>
    <item><link>https://news.example/moorings</link><title>New moorings open</title><description>There is room for forty more boats.</description></item>
  </channel>
</rss>
