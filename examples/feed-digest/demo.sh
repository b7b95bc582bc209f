standin site
export SITE="$site" NTFY_URL="$site/news"
serve -f .
await '"depth": 4' leather get curing/digest -o json
await '"deduplicated": 1' leather get curing/digest -o json
show leather queue list news
# The demo does not wait for seven o'clock.
edit digest.yaml 's/0 7 \* \* \*/@every 1s/'
await 'Fog expected' cat received.log
show cat received.log
