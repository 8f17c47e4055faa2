# Freshstock on PostgreSQL. Put POSTGRES_PASSWORD and ADMIN_KEYS in .env first: docs/operations.md
# shows how. The profiles `kafka` and `s3` add local stand-ins for SIP's delivery routes.
services:
  freshstock:
    build: .
    init: true
    restart: unless-stopped
    stop_grace_period: 45s
    depends_on:
      postgres:
        condition: service_healthy
    env_file:
      - path: .env
        required: false
    environment:
      HOST: 0.0.0.0
      PORT: "4000"
      DATA_DIR: /data
      DATABASE_URL: postgresql://freshstock@postgres/freshstock
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      ADMIN_KEYS: ${ADMIN_KEYS:?set it in .env}
    ports:
      - 127.0.0.1:4000:4000
    volumes:
      - freshstock:/data

  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256m
    environment:
      POSTGRES_USER: freshstock
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    healthcheck:
      # Over TCP, because the server that initialises the volume answers on its socket only.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=freshstock]
      interval: 3s
      retries: 20
    ports:
      - 127.0.0.1:5432:5432
    volumes:
      - postgres:/var/lib/postgresql/data

  # KAFKA_BROKERS=kafka:19092 from the service, and 127.0.0.1:9092 from this machine.
  kafka:
    profiles: [kafka]
    image: apache/kafka:3.9.1
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "localhost:19092", --list]
      interval: 15s
      retries: 10
    ports:
      - 127.0.0.1:9092:9092

  # S3_ENDPOINT=http://s3:9000 and S3_BUCKETS=events from the service.
  s3:
    profiles: [s3]
    image: rclone/rclone:1
    environment:
      KEY: ${S3_ACCESS_KEY_ID:-}
      SECRET: ${S3_SECRET_ACCESS_KEY:-}
    entrypoint:
      - sh
      - -c
      - >-
        mkdir -p /data/events && exec rclone serve s3 /data --addr :9000 --auth-key
        "$${KEY:?set S3_ACCESS_KEY_ID in .env},$${SECRET:?set S3_SECRET_ACCESS_KEY in .env}"
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "9000"]
      interval: 5s
    ports:
      - 127.0.0.1:9000:9000
    volumes:
      - s3:/data

volumes:
  freshstock:
  postgres:
  s3:
