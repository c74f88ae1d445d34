# A service behind an archiving sidecar. It is a StatefulSet so that each pod finds its journal
# again, wherever it is scheduled. Needs Kubernetes 1.29.
apiVersion: v1
kind: ConfigMap
metadata:
  name: eddy-sidecar
data:
  sidecar.yaml: |
    name: sidecar
    http:
      address: 0.0.0.0:4195
    input:
      http_server:
        address: 0.0.0.0:8080
        path: /
        allowed_verbs: ["*"]
        timeout: 30s
    output:
      tap:
        output:
          http_client:
            url: http://127.0.0.1:9000
            forward_request: true
            propagate_response: true
        archive:
          label: archive
          spool:
            output:
              kafka:
                addresses: ["${KAFKA}"]
                topic: exchanges
                key: ${! request_id() }
    limits:
      max_buffered_bytes: 128MiB
      max_journal_bytes: 1GiB
    drain_delay: 5s # until the Service has stopped sending callers here
  # A stand-in for your service. On 127.0.0.1, no caller gets past the archive.
  service.yaml: |
    http:
      address: 0.0.0.0:4196
    input:
      http_server:
        address: 127.0.0.1:9000
        path: /post
    pipeline:
      processors:
        - mapping: root.greeting = "Hello, %v!".format(this.name.or("stranger"))
    output:
      sync_response: {}
    shutdown_timeout: 5s
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: eddy-sidecar
spec:
  serviceName: eddy-sidecar-pods
  podManagementPolicy: Parallel
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: eddy-sidecar}
  template:
    metadata:
      labels: {app.kubernetes.io/name: eddy-sidecar}
    spec:
      terminationGracePeriodSeconds: 60 # above eddy's drain and then the service's
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      # Put your service here. Declared this way, it starts before eddy and is stopped only once
      # eddy has finished its requests.
      initContainers:
        - name: service
          restartPolicy: Always
          image: eddy:0.2.0
          args: [run, /etc/eddy/service.yaml]
          env:
            - {name: EDDY_THREADS, value: "1"}
          startupProbe:
            httpGet: {path: /ping, port: 4196}
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /ready, port: 4196}
          resources:
            requests: {cpu: 50m, memory: 32Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/eddy, readOnly: true}
      containers:
        - name: eddy
          image: eddy:0.2.0
          args: [run, /etc/eddy/sidecar.yaml]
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
            - {name: journal, mountPath: /var/lib/eddy}
      volumes:
        - name: config
          configMap: {name: eddy-sidecar}
  volumeClaimTemplates:
    - metadata:
        name: journal
      spec:
        # Choose a class of block storage: SQLite is not safe on a network file system.
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 2Gi} # well above max_journal_bytes
---
apiVersion: v1
kind: Service
metadata:
  name: eddy-sidecar
spec:
  selector: {app.kubernetes.io/name: eddy-sidecar}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: v1
kind: Service
metadata:
  name: eddy-sidecar-pods
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: eddy-sidecar}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: eddy-sidecar
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: eddy-sidecar}
