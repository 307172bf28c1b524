# The sample catalogue with its servers. scripts/compose-env makes the passwords; see docs/installation.md.
name: feedd

x-feedd: &feedd
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 90s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    postgres: {condition: service_healthy}
    rabbitmq: {condition: service_healthy}

x-environment: &environment
  FEEDD_DATABASE_URL: postgresql://feedd:${POSTGRES_PASSWORD:?run scripts/compose-env first}@postgres/feedd
  FEEDD_BROKER_URL: amqp://feedd:${RABBITMQ_PASSWORD:?run scripts/compose-env first}@rabbitmq
  FEEDS: ${FEEDS:-monday}

x-patience: &patience
  interval: 10s
  timeout: 10s
  start_period: 60s

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: feedd
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run scripts/compose-env first}
    volumes:
      - postgres:/var/lib/postgresql
      - ./conf/catalog/schema.sql:/docker-entrypoint-initdb.d/schema.sql:ro
    healthcheck:
      <<: *patience
      # Over TCP, which stays closed until schema.sql has run.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=feedd]

  rabbitmq:
    image: rabbitmq:4.2
    restart: unless-stopped
    # Its data is filed under its host name.
    hostname: rabbitmq
    # A health check run by root could make the Erlang cookie before the server does.
    user: rabbitmq
    environment:
      RABBITMQ_DEFAULT_USER: feedd
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:?run scripts/compose-env first}
    volumes:
      - rabbitmq:/var/lib/rabbitmq
    healthcheck:
      <<: *patience
      test: [CMD, rabbitmq-diagnostics, --quiet, check_port_listener, "5672"]

  consumer:
    <<: *feedd
    entrypoint: [feedd-consumer]
    command: [--all]
    environment: *environment
    volumes:
      - ./conf/catalog:/etc/feedd:ro
    healthcheck:
      <<: *patience
      interval: 60s
      test: [CMD, feeddctl, check]

  producer:
    <<: *feedd
    environment:
      <<: *environment
      FEEDD_API_TOKEN: ${FEEDD_API_TOKEN:?run scripts/compose-env first}
    ports:
      - 127.0.0.1:9900:9900
    volumes:
      - ./conf/catalog:/etc/feedd:ro
      - state:/var/lib/feedd
    healthcheck:
      <<: *patience
      test:
        - CMD
        - bash
        - -c
        - exec 3<>/dev/tcp/127.0.0.1/9900 && printf 'GET /healthz HTTP/1.0\r\n\r\n' >&3 && grep -q '^HTTP/1.. 200' <&3

volumes:
  postgres:
  rabbitmq:
  state:
