serve -f .
show cp samples/* inbox
await '^4-mail' cat invoices.csv
show cat invoices.csv
await 4-mail ls done
show ls done
