<?xml version="1.0" encoding="utf-8"?>
<rss version="2.0">
  <channel>
    <title>Harbour news</title>
    <item><guid>1</guid><title>The ferry runs again</title><description>Repairs ended a week early.</description></item>
    <item><guid>2</guid><title>New moorings open</title><description>There is room for forty more boats.</description></item>
    <item><guid>3</guid><title>Fog expected on Friday</title><description>Morning sailings may be late.</description></item>
  </channel>
</rss>
