serve -f .
show leather ingest invoice.txt --kind invoice --queue invoices
await invoices-dlq leather dlq inspect
show leather dlq inspect
show sed -i.bak /output_schema/d invoice.agent.md
await '^2 +[^ ]+ +Serving' leather rollout history agent/invoice
await "$(leather rollout history agent/invoice | awk '$1 == 2 { print $2 }')" leather get curings -o wide
show leather dlq requeue --all
answer invoices
