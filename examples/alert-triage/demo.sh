needs curl
standin .
export ALERTS_TOKEN=example-token NTFY_URL="$site/pager"
sed 's/"firing"/"resolved"/' firing.json >resolved.json
serve -f .
show leather wait webhook/alertmanager route/alerts
for alert in firing firing firing resolved; do
	post /webhooks/alertmanager --data-binary "@$alert.json" -H "Authorization: Bearer $ALERTS_TOKEN"
done
await Cleared cat received.log
show cat received.log
