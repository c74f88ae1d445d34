# The examples of configs/ around one Kafka node: an archiving sidecar on 127.0.0.1:8080, and a
# front with two workers on 127.0.0.1:8081. docs/install.md has the commands.
name: eddy

x-eddy: &eddy
  build: {context: .., dockerfile: deploy/Dockerfile}
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 40s # above shutdown_timeout
  volumes: ["../configs:/etc/eddy:ro"]

services:
  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_NUM_PARTITIONS: 4
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]
      interval: 10s
      timeout: 20s
      start_period: 1m

  service:
    <<: *eddy
    command: [run, -s, "http.address=0.0.0.0:9000", /etc/eddy/demo_upstream.yaml]

  # The sidecar does not wait for Kafka: its journal holds the records until Kafka is up.
  sidecar:
    <<: *eddy
    command: [run, /etc/eddy/sidecar.yaml]
    environment:
      ADDRESS: 0.0.0.0:8080
      UPSTREAM: http://service:9000
      KAFKA: kafka:9092
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["../configs:/etc/eddy:ro", "journal:/var/lib/eddy"]
    depends_on: [service]

  front:
    <<: *eddy
    command: [run, /etc/eddy/front.yaml]
    environment:
      KAFKA: kafka:9092
    ports: ["127.0.0.1:8081:4195"]
    depends_on: [worker]

  worker:
    <<: *eddy
    command: [run, /etc/eddy/worker.yaml]
    environment:
      KAFKA: kafka:9092
    deploy: {replicas: 2}
    depends_on:
      kafka: {condition: service_healthy}

volumes:
  journal:
  kafka:
