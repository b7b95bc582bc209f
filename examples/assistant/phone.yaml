apiVersion: leather/v1
kind: Notifier
metadata: {name: phone}
spec:
  type: telegram
  chatId: ${user}
  token: {env: TELEGRAM_TOKEN}
  apiUrl: ${telegram}
---
apiVersion: leather/v1
kind: Channel
metadata: {name: me}
spec: {notifier: phone, allow: ["${user}"], agent: assistant}
