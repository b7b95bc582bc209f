standin site
export PAGE_URL="$site/fares.html" NTFY_URL="$site/phone"
serve -f .
await '"done": 1' leather get curing/watch -o json
edit site/fares.html 's/4 euros/5 euros/'
show leather trigger worker/page
await 'has changed' cat received.log
show cat received.log
