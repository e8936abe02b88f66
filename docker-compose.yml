# TAGREC_API_KEY=... docker compose up --wait
name: tagrec

x-tagrec: &tagrec
  build:
    context: .
    dockerfile: services/Dockerfile
  environment:
    TAGREC_KAFKA: kafka:19092
    TAGREC_REDIS: redis://redis:6379/0
    TAGREC_HOST: 0.0.0.0
    TAGREC_PORT: "8700"
    TAGREC_API_KEY: ${TAGREC_API_KEY:?set it to a long random secret}
  depends_on:
    kafka: { condition: service_healthy }
    redis: { condition: service_healthy }
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8700/healthz')"]
    interval: 5s
    timeout: 5s
    start_period: 2m # the first start compiles the kernels
  restart: unless-stopped

services:
  kafka:
    image: apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INTERNAL://0.0.0.0:19092,HOST://0.0.0.0:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: "1" # with no replica, only the disk survives a power cut
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: "1"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_NUM_PARTITIONS: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/19092"]
      interval: 5s
      timeout: 5s
      start_period: 2m
    restart: unless-stopped

  redis:
    image: redis:7.4
    # No port is published: only the services in this file reach it.
    command: [redis-server, /etc/redis.conf, --bind, 0.0.0.0, --port, "6379", --protected-mode, "no"]
    volumes: ["./services/redis.conf:/etc/redis.conf:ro", "redis:/data"]
    healthcheck:
      test: [CMD, redis-cli, -e, -p, "6379", ping]
      interval: 5s
      timeout: 5s
      start_period: 2m
    restart: unless-stopped

  api:
    <<: *tagrec
    command: [tagrec, api]
    ports: ["127.0.0.1:8700:8700"]

  consumer:
    <<: *tagrec
    command: [tagrec, consume]
    stop_grace_period: 30s

volumes:
  kafka:
  redis:
