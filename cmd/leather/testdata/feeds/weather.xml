<?xml version="1.0" encoding="utf-8"?>
<rss version="2.0">
  <channel>
    <title>Weather</title>
    <item><link>https://news.example/fog</link><title>Fog expected on Friday</title><description>Morning sailings may be late.</description></item>
  </channel>
</rss>
