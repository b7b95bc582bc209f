# Apply this once on the server. Everything in workspace/ then arrives by git push.
apiVersion: leather/v1
kind: Source
metadata: {name: config}
spec:
  interval: 1m
  git:
    url: ../config.git # or git@example.com:team/config.git
    ref: main
    path: workspace
