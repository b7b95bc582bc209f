needs curl telegram-standin
telegram-standin >telegram.url &
started="$started $!"
await http cat telegram.url
TELEGRAM_API=$(cat telegram.url)
export TELEGRAM_API TELEGRAM_TOKEN=4242:stand-in-token

# phone say TEXT, phone press LABEL and phone chat are what a person does in Telegram.
phone() { curl -fsS --noproxy '*' "$TELEGRAM_API/$1" ${2:+--data-binary "$2"}; }

serve -f .
server=$!
show phone say "Put oat milk and coffee on my shopping list."
await Approve phone chat
show phone chat
await '"pending": 0' leather get notifier/phone -o json
show leather get runs

show kill -9 "$server"
wait "$server" 2>/dev/null || true
show phone press Approve
# A new server plays the fixture from its top, so the reply that has been given is taken out.
tail -n 1 replies.jsonl >rest && mv rest replies.jsonl
serve -f .
await 'shopping list' phone chat
await 'Approved by' phone chat
show phone chat
show cat notes/shopping.md
