needs curl openssl
standin site
export GITHUB_API_URL="$site" GITHUB_TOKEN=example-token GITHUB_WEBHOOK_SECRET=example
edit review.yaml 's/debounce: 30s/debounce: 2s/'
serve -f .
show leather wait webhook/github route/pushed
signature=$(openssl dgst -sha256 -hmac "$GITHUB_WEBHOOK_SECRET" <event.json | sed 's/.* //')
for push in 1 2 3; do
	post /webhooks/github --data-binary @event.json \
		-H 'X-GitHub-Event: pull_request' -H "X-GitHub-Delivery: $push" -H "X-Hub-Signature-256: sha256=$signature"
done
await comments cat received.log
show leather get runs
show cat received.log
