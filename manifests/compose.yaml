# Two nodes and their database. See docs/nodes.md.
name: leather

x-node: &node
  build: {context: .., dockerfile: manifests/Dockerfile}
  restart: unless-stopped
  stop_grace_period: 45s
  depends_on:
    postgres: {condition: service_healthy}
  environment:
    LEATHER_STORE: postgres://leather:${POSTGRES_PASSWORD:?give the database a password of letters and digits}@postgres/leather
    LEATHER_API_TOKEN: ${LEATHER_API_TOKEN:?give the API a token}
    LEATHER_LLM_ENDPOINT: ${LEATHER_LLM_ENDPOINT:?give the URL of the model}
    LEATHER_MODEL: ${LEATHER_MODEL:?give the id of the model}

services:
  one:
    <<: *node
    hostname: one
    ports: ["127.0.0.1:7749:7749"]
    volumes: ["one:/var/lib/leather"]
  two:
    <<: *node
    hostname: two
    ports: ["127.0.0.1:7759:7749"]
    volumes: ["two:/var/lib/leather"]
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: leather
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, leather]
      interval: 2s
      retries: 30

volumes:
  one:
  two:
  postgres:
