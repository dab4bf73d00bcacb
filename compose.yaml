# docs/docker.md has the steps. It needs Docker Compose 2.24 or later.
name: threadquery

x-service: &service
  restart: unless-stopped
  logging:
    driver: local

x-threadquery: &threadquery
  <<: *service
  build: .
  env_file: .env
  environment:
    THREADQUERY_HOME: /var/lib/threadquery
    THREADQUERY_API_TOKEN: ${THREADQUERY_API_TOKEN:?add it to .env; see docs/docker.md}
    STORE_PASSWORD: &store-password ${STORE_PASSWORD:?add it to .env; see docs/docker.md}
    KNOWLEDGE_PASSWORD: ${KNOWLEDGE_PASSWORD:?add it to .env; see docs/docker.md}
    # With $$ it is threadquery that fills these in, and it escapes the passwords.
    REDIS_URL: redis://:$${STORE_PASSWORD}@redis:6379/0
    KNOWLEDGE_URL: bolt://neo4j:$${KNOWLEDGE_PASSWORD}@neo4j:7687
    # It is in .env for the mysql service alone.
    MYSQL_ROOT_PASSWORD: ""
  depends_on:
    redis:
      condition: service_healthy
    neo4j:
      condition: service_healthy
  # SIGTERM lets the answers under way finish.
  stop_grace_period: 90s
  extra_hosts:
    - host.docker.internal:host-gateway
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  bot:
    <<: *threadquery
    command: [threadquery, serve, --host, 0.0.0.0]
    ports:
      - 127.0.0.1:${PUBLISHED_HTTP_PORT:-8000}:8000
    volumes:
      - home:/var/lib/threadquery
      - &models models:/var/lib/threadquery/models
      # This folder, so that threadquery.toml and the files it names are found as without Docker.
      - &config .:/config:ro
      # Its values arrive through env_file, and the container's user may not be let to read it.
      - &no-dotenv /dev/null:/config/.env:ro

  # Each has an unnamed home of its own: two containers cannot share an embedded graph.
  worker:
    <<: *threadquery
    command: [threadquery, worker, --port, "8000"]
    volumes: [*models, *config, *no-dotenv]

  redis:
    <<: *service
    image: redis:7.4
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - *store-password
    environment:
      REDISCLI_AUTH: *store-password
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      start_period: 60s

  neo4j:
    <<: *service
    image: neo4j:5.26-community
    environment:
      NEO4J_AUTH: neo4j/${KNOWLEDGE_PASSWORD:?add it to .env; see docs/docker.md}
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_server_memory_heap_max__size: 1G
    volumes:
      - neo4j:/data
    healthcheck:
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/7687"]
      interval: 5s
      start_period: 120s
    stop_grace_period: 60s

  # Compose would demand a :? variable even with the profile off. The image refuses an empty one.
  mysql:
    <<: *service
    profiles: [mysql]
    image: mysql:8.4
    environment:
      MYSQL_ROOT_PASSWORD: ${MYSQL_ROOT_PASSWORD:-}
      MYSQL_DATABASE: ${DB_SCHEMA:-}
      MYSQL_USER: ${DB_USER:-}
      MYSQL_PASSWORD: ${DB_PASSWORD:-}
    configs:
      - source: read-only-account
        target: /docker-entrypoint-initdb.d/read-only-account.sql
    ports:
      - 127.0.0.1:${PUBLISHED_MYSQL_PORT:-3306}:3306
    volumes:
      - mysql:/var/lib/mysql
    healthcheck:
      test: [CMD, mysqladmin, ping, --host=127.0.0.1, --silent]
      interval: 5s
      start_period: 120s
    stop_grace_period: 60s

  ollama:
    <<: *service
    profiles: [ollama]
    image: ollama/ollama
    environment:
      # The default of 4k tokens cuts a longer prompt without a word.
      OLLAMA_CONTEXT_LENGTH: "8192"
    volumes:
      - ollama:/root/.ollama
    healthcheck:
      test: [CMD, ollama, list]
      interval: 15s

configs:
  # The image gives its user every right on the database.
  read-only-account:
    content: |
      REVOKE ALL PRIVILEGES, GRANT OPTION FROM '${DB_USER:-}'@'%';
      GRANT SELECT, SHOW VIEW ON `${DB_SCHEMA:-}`.* TO '${DB_USER:-}'@'%';

volumes:
  home:
  models:
  redis:
  neo4j:
  mysql:
  ollama:
