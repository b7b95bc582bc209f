name: invoices
agent: invoice
queue: invoices
max_attempts: 2
