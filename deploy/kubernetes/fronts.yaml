# Fronts, which hold each caller until one of workers.yaml has replied through Kafka. They store
# nothing.
apiVersion: v1
kind: ConfigMap
metadata:
  name: eddy-front
data:
  front.yaml: |
    http:
      address: 0.0.0.0:4195
    input:
      http_server:
        address: 0.0.0.0:8080
        path: /quotes
        timeout: 30s # above the workers' session_timeout, so that callers outlast a crash
    output:
      kafka:
        addresses: ["${KAFKA}"]
        topic: quote_requests
        partitioner: round_robin
        propagate_response: true
        reply_topic: quote_replies
    limits:
      max_buffered_bytes: 128MiB
    drain_delay: 5s # until the Service has stopped sending callers here
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: eddy-front
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: eddy-front}
  template:
    metadata:
      labels: {app.kubernetes.io/name: eddy-front}
    spec:
      terminationGracePeriodSeconds: 50 # above drain_delay plus shutdown_timeout
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: eddy
          image: eddy:0.2.0
          args: [run, /etc/eddy/front.yaml]
          env:
            - {name: EDDY_THREADS, value: "2"}
            - {name: KAFKA, value: "kafka:9092"}
          ports:
            - {name: http, containerPort: 8080}
            - {name: status, containerPort: 4195}
          startupProbe:
            httpGet: {path: /ping, port: status}
            periodSeconds: 1
            failureThreshold: 60
          # Not /ready: a restart does not cure another server's outage.
          livenessProbe:
            httpGet: {path: /ping, port: status}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /ready, port: status}
            periodSeconds: 2
            failureThreshold: 2
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/eddy, readOnly: true}
      volumes:
        - name: config
          configMap: {name: eddy-front}
---
apiVersion: v1
kind: Service
metadata:
  name: eddy-front
spec:
  selector: {app.kubernetes.io/name: eddy-front}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: eddy-front
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: eddy-front}
