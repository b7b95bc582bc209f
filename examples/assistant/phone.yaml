apiVersion: leather/v1
kind: Notifier
metadata: {name: phone}
spec:
  type: telegram
  chatId: "12345"
  token: {env: TELEGRAM_TOKEN}
  apiUrl: "{{env:TELEGRAM_API}}"  # The demo's stand-in. Leave this out for Telegram itself.
---
apiVersion: leather/v1
kind: Channel
metadata: {name: me}
spec: {notifier: phone, allow: ["12345"], agent: assistant}
