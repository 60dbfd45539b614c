# docker compose up --build
#     Kafka, a model trained on generated data, a worker, and a replay that prints its report.
# FRAUDGATE_DASHBOARD_TOKEN=<16 or more characters> docker compose --profile dashboard up --build
#     The same, with the dashboard at http://localhost:8050.
name: fraudgate

x-fraudgate: &fraudgate
  build: { context: ., dockerfile: ops/Dockerfile }
  volumes: ["work:/work"]
  environment: &environment
    FRAUDGATE_BROKER: kafka:19092

services:
  kafka:
    image: apache/kafka:4.4.0
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: HOST://:9092,INSIDE://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://localhost:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    healthcheck:
      test: /opt/kafka/bin/kafka-broker-api-versions.sh --bootstrap-server kafka:19092
      interval: 10s
      timeout: 15s
      retries: 12

  train:
    <<: *fraudgate
    entrypoint: ["sh", "-ec"]
    command:
      - |
        test -f model.onnx && exit
        fraudgate generate train.csv --rows 100000 --seed 1
        fraudgate generate test.csv --rows 36000 --seed 2
        fraudgate train train.csv --kind tree --out model.onnx

  worker:
    <<: *fraudgate
    command: worker --model model.onnx
    restart: unless-stopped
    stop_grace_period: 20s
    depends_on:
      kafka: { condition: service_healthy }
      train: { condition: service_completed_successfully }

  replay:
    <<: *fraudgate
    command: replay test.csv --wait 120
    depends_on: [worker]

  dashboard:
    <<: *fraudgate
    profiles: [dashboard]
    command: dashboard --host 0.0.0.0
    ports: ["127.0.0.1:8050:8050"]
    environment:
      <<: *environment
      FRAUDGATE_DASHBOARD_TOKEN: ${FRAUDGATE_DASHBOARD_TOKEN:-}
    depends_on: [kafka]

volumes:
  kafka:
  work:
