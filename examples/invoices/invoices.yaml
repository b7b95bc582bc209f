apiVersion: leather/v1
kind: Worker
metadata: {name: inbox}
spec:
  path: ${folder}
  recursive: true
  glob: "*.{pdf,jpg,jpeg,png,eml}"
  moveTo: ${done}
  output: {queue: invoices}
---
# It reads what strangers have written, so it holds no tools.
apiVersion: leather/v1
kind: Agent
metadata: {name: clerk}
spec:
  systemPrompt: You get one invoice. Copy its supplier and number as they are written. Give the date as YYYY-MM-DD.
  outputSchema:
    type: object
    required: [supplier, number, date, total, currency]
    properties:
      supplier: {type: string}
      number: {type: string}
      date: {type: string}
      total: {type: number}
      currency: {type: string, description: A code such as EUR.}
---
apiVersion: leather/v1
kind: Curing
metadata: {name: invoices}
spec:
  queue: invoices
  agent: clerk
  output:
  - type: file
    path: ${csv}
    append: true
    heading: file,supplier,number,date,total,currency
    text: "{{item.name}},{{output.supplier}},{{output.number}},{{output.date}},{{output.total}},{{output.currency}}"
