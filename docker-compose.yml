# `docker compose up --build --wait`, then http://127.0.0.1:8000. docs/deployment.md has the rest.
name: pairsieve

x-service: &service
  init: true
  restart: unless-stopped
  stop_grace_period: 30s # over the 20 s for which a worker drains
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    redis: { condition: service_healthy }

# A variable with no value is passed on from your shell or from .env, if it is set there.
x-environment: &environment
  PAIRSIEVE_REDIS_URL: redis://redis:6379
  PAIRSIEVE_DATA_DIR: /data
  PAIRSIEVE_ALLOW_PATH: /input
  PAIRSIEVE_ALLOW_HOST:
  PAIRSIEVE_ALLOW_MODEL:
  PAIRSIEVE_CONTACT:
  PAIRSIEVE_ENDPOINTS:
  HF_TOKEN:

x-input: &input
  type: bind
  source: ${PAIRSIEVE_INPUT:-./examples}
  target: /input
  read_only: true

services:
  api:
    <<: *service
    image: pairsieve-api
    pull_policy: build
    build: { context: ., target: api }
    command: [pairsieve, serve, --host, 0.0.0.0]
    environment:
      <<: *environment
      PAIRSIEVE_API_KEY:
      # Safe only while the port is published on the host's loopback. Set a key before you widen it.
      PAIRSIEVE_BIND_WITHOUT_KEY: "true"
    ports: ["127.0.0.1:${PAIRSIEVE_PORT:-8000}:8000"]
    volumes: ["data:/data", *input]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import httpx; httpx.get('http://127.0.0.1:8000/readyz', trust_env=False).raise_for_status()
      interval: 10s
      timeout: 10s
      start_period: 60s

  worker:
    <<: *service
    image: pairsieve-worker
    pull_policy: build
    build: { context: ., target: worker }
    command: [pairsieve, worker]
    environment: *environment
    volumes: ["data:/data", "models:/models", *input]
    healthcheck:
      test: [CMD, worker_alive.py]
      interval: 30s
      timeout: 15s
      start_period: 120s

  redis:
    image: valkey/valkey:9.0-alpine
    restart: unless-stopped
    command: [valkey-server, --appendonly, "yes"]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD, valkey-cli, -e, ping]
      interval: 5s
      timeout: 3s
      start_period: 30s

volumes:
  data:
  models:
  redis:
