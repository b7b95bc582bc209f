# Three nodes on a database of yours. The Secret "leather" holds LEATHER_STORE,
# LEATHER_API_TOKEN and any other settings. See docs/nodes.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: leather
spec:
  replicas: 3
  selector:
    matchLabels: {app: leather}
  template:
    metadata:
      labels: {app: leather}
    spec:
      terminationGracePeriodSeconds: 45
      automountServiceAccountToken: false
      # The Service's own variables would start with LEATHER_ too.
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, fsGroup: 10001}
      containers:
        - name: leather
          image: leather # build it from the Dockerfile, and push it to your registry
          args: [serve, --api, --api-addr, "0.0.0.0:7749"]
          envFrom:
            - secretRef: {name: leather}
          env:
            - name: LEATHER_NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports:
            - {name: http, containerPort: 7749}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          securityContext: {allowPrivilegeEscalation: false}
          volumeMounts:
            - {name: state, mountPath: /var/lib/leather}
      volumes:
        - name: state
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: leather
spec:
  selector: {app: leather}
  ports:
    - {name: http, port: 7749, targetPort: http}
