name: invoices
agent: invoice
queue: invoices
max_attempts: ${attempts}
