needs python3
python3 -u -m http.server -b 127.0.0.1 -d site 0 >site.log 2>&1 &
started="$started $!"
await ' port [0-9]+' cat site.log
FEED_URL="http://127.0.0.1:$(sed -n 's/.* port \([0-9]*\).*/\1/p' site.log)/feed.xml"
export FEED_URL
serve -f .
await 'Fog expected' sh -c 'cat out/digest-*.md'
show leather get workers
show cat out/digest-*.md
echo
