# Workers, which answer the requests of fronts.yaml. At most one works on each partition.
apiVersion: v1
kind: ConfigMap
metadata:
  name: eddy-worker
data:
  worker.yaml: |
    http:
      address: 0.0.0.0:4195
    input:
      kafka:
        addresses: ["${KAFKA}"]
        topics: [quote_requests]
        consumer_group: quote_workers
        group: {session_timeout: 10s}
        dead_letter_topic: quote_requests_dead
    pipeline:
      processors:
        - mapping: |
            root.item = this.item
            root.cents = this.quantity * 250
    output:
      sync_response: {}
    limits:
      max_buffered_bytes: 128MiB
    shutdown_timeout: 20s
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: eddy-worker
spec:
  replicas: 3
  selector:
    matchLabels: {app.kubernetes.io/name: eddy-worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: eddy-worker}
    spec:
      terminationGracePeriodSeconds: 30 # above shutdown_timeout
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
          args: [run, /etc/eddy/worker.yaml]
          env:
            - {name: EDDY_THREADS, value: "2"}
            - {name: KAFKA, value: "kafka:9092"}
          ports:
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
            - {name: data, mountPath: /var/lib/eddy}
      volumes:
        - name: config
          configMap: {name: eddy-worker}
        # For dead letters that Kafka refuses. To keep those beyond the pod, make this a
        # StatefulSet with a claim, as sidecar.yaml is.
        - name: data
          emptyDir: {}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: eddy-worker
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: eddy-worker}
