# docker compose up                     the gateway, in front of the host's Ollama
# docker compose --profile ollama up    the gateway and an Ollama of its own
# docker compose --profile cluster up   two gateways on PostgreSQL, behind a load balancer
name: dume

x-gateway: &gateway
  build: .
  # Loopback only. That and the image's DUME_NO_AUTH_FROM make DUME_ALLOW_NO_AUTH safe.
  ports: ["127.0.0.1:8095:8095"]
  volumes: ["data:/data"]
  restart: unless-stopped
  stop_grace_period: 40s  # DUME_SHUTDOWN_SECONDS, and time to close the store
  logging: &rotated {driver: local}  # Docker's default keeps every line for good

x-upstream: &upstream
  TZ:
  DUME_UPSTREAM_BASE_URL: ${DUME_UPSTREAM_BASE_URL:-http://host.docker.internal:11434/v1}
  DUME_UPSTREAM_API_KEY:

x-node: &node
  <<: *gateway
  profiles: [cluster]
  ports: []
  extra_hosts: ["host.docker.internal:host-gateway"]
  depends_on:
    postgres: {condition: service_healthy}
  environment:
    <<: *upstream
    DUME_ALLOW_NO_AUTH: "true"
    DUME_LOG_FORMAT: json
    DUME_DATABASE_URL: postgresql://dume@/dume?host=/run/postgresql

services:
  dume:
    <<: *gateway
    # The empty profile is active when no other is, so this gateway never starts beside another.
    profiles: [""]
    extra_hosts: ["host.docker.internal:host-gateway"]
    environment:
      <<: *upstream
      DUME_ALLOW_NO_AUTH: "true"

  dume-ollama:
    <<: *gateway
    profiles: [ollama]
    depends_on:
      ollama: {condition: service_healthy}
    environment:
      DUME_ALLOW_NO_AUTH: "true"
      TZ:
      DUME_UPSTREAM_BASE_URL: http://ollama:11434/v1

  ollama:
    image: ollama/ollama
    profiles: [ollama]
    volumes: ["models:/root/.ollama"]
    restart: unless-stopped
    environment:
      OLLAMA_NO_CLOUD: "1"
    healthcheck:
      test: [CMD, ollama, list]
      interval: 5s
      start_period: 30s

  dume-1:
    <<: *node
    volumes: ["node-1:/data", "socket:/run/postgresql"]

  dume-2:
    <<: *node
    volumes: ["node-2:/data", "socket:/run/postgresql"]

  postgres:
    image: postgres:17
    profiles: [cluster]
    # Only the nodes reach it, by its socket. On any network, the host's users could too.
    network_mode: none
    volumes: ["database:/var/lib/postgresql/data", "socket:/run/postgresql"]
    restart: unless-stopped
    environment:
      POSTGRES_USER: dume
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-dume}  # the image wants one; its socket asks for none
    healthcheck:
      # By TCP: while it first sets itself up, the server answers on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, dume]
      interval: 2s
      start_period: 30s

  balancer:
    image: nginx:stable
    profiles: [cluster]
    ports: ["127.0.0.1:8095:8095"]
    volumes: ["./config/nginx.conf:/etc/nginx/nginx.conf:ro"]
    restart: unless-stopped
    stop_grace_period: 40s
    logging: *rotated
    # nginx looks up the nodes' addresses once, so it restarts when they do.
    depends_on:
      dume-1: {condition: service_started, restart: true}
      dume-2: {condition: service_started, restart: true}

volumes:
  data:
  models:
  node-1:
  node-2:
  database:
  socket:
