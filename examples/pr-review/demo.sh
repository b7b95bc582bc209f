needs curl openssl
export GITHUB_WEBHOOK_SECRET=example
serve -f .
show leather wait webhook/github route/opened
signature=$(openssl dgst -sha256 -hmac "$GITHUB_WEBHOOK_SECRET" <event.json | sed 's/.* //')
post /webhooks/github --data-binary @event.json \
	-H 'X-GitHub-Event: pull_request' -H 'X-GitHub-Delivery: 1' -H "X-Hub-Signature-256: sha256=$signature"
answer review
