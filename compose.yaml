# Two replicas on one PostgreSQL behind a load balancer, with generation on an OpenAI-compatible server such as vLLM.
# Untested: this file has not been run on a Docker engine. docs/scaling.md names the variables.
services:
  database:
    image: pgvector/pgvector:pg17
    restart: unless-stopped
    environment:
      POSTGRES_USER: conversant
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set a password for the database}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, localhost, --username, conversant]
      interval: 5s

  conversant:
    build: .
    restart: unless-stopped
    deploy: {replicas: 2}
    depends_on:
      database: {condition: service_healthy}
    command: [serve, --listen, "0.0.0.0:8080", --base-url, "${UPSTREAM_URL:?set the base URL of the model's server}"]
    environment:
      # The database is reachable only on this file's own network.
      CONVERSANT_STORE: postgres://conversant@database/conversant?sslmode=disable
      PGPASSWORD: ${POSTGRES_PASSWORD}
      CONVERSANT_API_KEY: ${CONVERSANT_API_KEY:?set a key for clients}
      CONVERSANT_ADMIN_KEY: ${CONVERSANT_ADMIN_KEY:?set a key for administrators}
      CONVERSANT_UPSTREAM_KEY:
    volumes: [models:/data]
    stop_grace_period: 2m

  balancer:
    image: caddy:2
    restart: unless-stopped
    depends_on: [conversant]
    ports: ["127.0.0.1:8080:8080"]
    configs: [{source: balancer, target: /etc/caddy/Caddyfile}]

configs:
  balancer:
    content: |
      :8080 {
        reverse_proxy {
          dynamic a conversant 8080 {
            refresh 5s
          }
          lb_try_duration 10s
        }
      }

volumes:
  database:
  models:
