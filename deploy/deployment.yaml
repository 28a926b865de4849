# First: kubectl create secret generic worker --from-file=url=FILE
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      terminationGracePeriodSeconds: 30 # Longer than --grace.
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: worker:1.0
          args: [--admin, "0.0.0.0:9464", --grace, 25s, --log, json]
          env:
            - name: MILLRACE_URL
              valueFrom:
                secretKeyRef: {name: worker, key: url}
          ports:
            - {name: admin, containerPort: 9464}
          livenessProbe:
            httpGet: {path: /livez, port: admin}
            periodSeconds: 10
            timeoutSeconds: 3
            failureThreshold: 3
          readinessProbe: # Holds up a rollout whose pods cannot reach the broker.
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 5
            timeoutSeconds: 3
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/millrace}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: state, emptyDir: {}} # It outlives the container, so a message that crashes it is found.
        - {name: tmp, emptyDir: {}}
