# Apply this once on the server. Everything in workspace/ then arrives by git push.
apiVersion: leather/v1
kind: Source
metadata: {name: config}
spec:
  interval: 1m
  git:
    url: ${repository}
    ref: main
    path: workspace
