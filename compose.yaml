# Settings go in .env, beside this file: see docs/deployment.md.
name: agentsite

x-agentsite: &agentsite
  build: .
  init: true
  restart: unless-stopped
  # Longer than AGENTSITE_DRAIN_SECONDS.
  stop_grace_period: 70s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file: .env
  environment:
    DATABASE_URL: postgresql://agentsite:${POSTGRES_PASSWORD:?set it in .env}@postgres/agentsite
    REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis/0
    AGENTSITE_LOG_FORMAT: ${AGENTSITE_LOG_FORMAT:-json}
  # One volume for every process, because they must all hold the same keys and files.
  volumes: ["data:/data"]
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

services:
  web:
    <<: *agentsite
    # For a TLS proxy on this machine, such as deploy/nginx.conf.
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      timeout: 5s
      start_period: 60s

  worker:
    <<: *agentsite
    command: [worker]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: agentsite
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, which the image's first, temporary server does not listen on.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, agentsite]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:7
    restart: unless-stopped
    # It holds nothing that must survive.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s

volumes:
  data:
  postgres:
