# A server, three juror workers, Redis, Postgres and Neo4j. docs/operations.md has the steps.
# There is no default password: put the four required variables in a file named .env.
name: jury-mesh

x-environment: &environment
  MESH_CONFIG: /etc/jury-mesh/mesh.toml
  MESH_DATABASE_URL: postgresql://mesh@postgres:5432/mesh
  PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
  MESH_REDIS_URL: redis://:${REDIS_PASSWORD:?Set REDIS_PASSWORD in .env, in letters and digits}@redis:6379/0
  # Tells the workers' ballots from those of someone who has only reached Postgres.
  MESH_WORKER_SECRET: ${REDIS_PASSWORD}
  NEO4J_USERNAME: neo4j
  NEO4J_PASSWORD: ${NEO4J_PASSWORD:?Set NEO4J_PASSWORD in .env, at least 8 letters and digits}
  # One key is enough: the jury is spread over the providers that have one.
  ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:-}
  GEMINI_API_KEY: ${GEMINI_API_KEY:-}
  OPENAI_API_KEY: ${OPENAI_API_KEY:-}
  MISTRAL_API_KEY: ${MISTRAL_API_KEY:-}
  DEEPSEEK_API_KEY: ${DEEPSEEK_API_KEY:-}
  XAI_API_KEY: ${XAI_API_KEY:-}

x-settings: &settings ${MESH_SETTINGS:-./examples/compose.toml}:/etc/jury-mesh/mesh.toml:ro

x-mesh: &mesh
  build: .
  init: true
  restart: unless-stopped
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
    neo4j: { condition: service_healthy }

services:
  server:
    <<: *mesh
    command: [mesh, serve, --host, 0.0.0.0, --port, "8000", --no-jury]
    environment:
      <<: *environment
      MESH_ADMIN_TOKEN: ${MESH_ADMIN_TOKEN:?Set MESH_ADMIN_TOKEN in .env, at least 24 characters}
    ports: ["127.0.0.1:8000:8000"]
    volumes: [*settings, "server:/data"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8000/health")
      interval: 10s
      start_period: 30s

  jurors:
    <<: *mesh
    command: [mesh, juror]
    environment: *environment
    # Each can take any seat, and takes over from one that dies.
    deploy: { replicas: 3 }
    # Workers have a volume apart from the server's, so that they never hold the signing key.
    volumes: [*settings, "jurors:/data"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import os, redis; redis.Redis.from_url(os.environ["MESH_REDIS_URL"]).ping()
      interval: 30s

  redis:
    image: redis:7.4
    user: redis
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --requirepass, "${REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: mesh
      POSTGRES_DB: mesh
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, mesh]
      interval: 5s
      start_period: 30s

  neo4j:
    image: neo4j:5.26
    restart: unless-stopped
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD}
      NEO4J_dbms_usage__report_enabled: "false"
    # Published so that your own agents can reach the memory.
    ports: ["127.0.0.1:7687:7687"]
    volumes: ["neo4j:/data"]
    healthcheck:
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:7474"]
      interval: 10s
      start_period: 90s

volumes:
  server:
  jurors:
  redis:
  postgres:
  neo4j:
