# One Apache Kafka broker on 127.0.0.1:9092: `docker compose up -d`.
# With `--profile sink` also a Connect worker with the S3 sink, and an S3 server on 127.0.0.1:8333.
services:
  kafka:
    image: apache/kafka:4.4.0
    ports:
      - "127.0.0.1:9092:9092"
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTAINERS://:19092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://127.0.0.1:9092,CONTAINERS://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTAINERS:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      # Retention goes by the records' timestamps, and test data often has old ones.
      KAFKA_LOG_RETENTION_MS: -1
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 1
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_NUM_PARTITIONS: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1

  connect:
    profiles: [sink]
    build: connect
    depends_on:
      kafka:
        condition: service_started
      bucket:
        condition: service_completed_successfully
    ports:
      - "127.0.0.1:8083:8083"
    environment:
      # The keys of connect/store.json.
      AWS_ACCESS_KEY_ID: local
      AWS_SECRET_ACCESS_KEY: local-only
      KAFKA_OPTS: -Duser.timezone=${WORKER_TZ:-UTC}

  store:
    profiles: [sink]
    image: chrislusf/seaweedfs:4.18
    command: >-
      server -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -filer
      -s3 -s3.ip.bind=0.0.0.0 -s3.port=8333 -s3.port.iceberg=0 -s3.config=/etc/store.json
      -master.volumeSizeLimitMB=64 -volume.max=1000
    volumes:
      - ./connect/store.json:/etc/store.json:ro
    ports:
      - "127.0.0.1:8333:8333"
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 2s
      retries: 30

  # Makes the bucket, and ends.
  bucket:
    profiles: [sink]
    image: chrislusf/seaweedfs:4.18
    network_mode: service:store
    depends_on:
      store:
        condition: service_healthy
    entrypoint: [sh, -c, "echo 's3.bucket.create -name lake' | weed shell -master=127.0.0.1:9333"]
