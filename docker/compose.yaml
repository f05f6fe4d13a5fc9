# Sequela on PostgreSQL, subscribed to a HAPI FHIR server. docs/reference/server.md says how to start it.

x-postgres: &postgres
  image: postgres:17
  restart: unless-stopped
  shm_size: 1gb
  healthcheck:
    # Over TCP, which opens only once the first initialisation is over. As root, each check would log an error.
    test: ["CMD-SHELL", "pg_isready --host 127.0.0.1 --username $$POSTGRES_USER"]
    interval: 5s
    retries: 20

services:
  sequela:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    command: ["serve", "--host", "0.0.0.0", "--port", "8000", "--config", "/etc/sequela.toml"]
    environment:
      SEQUELA_DB: postgresql://sequela@postgres/sequela
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in docker/.env}
      SEQUELA_TOKEN: ${SEQUELA_TOKEN:?Set SEQUELA_TOKEN in docker/.env}
      # A bulk export is downloaded whole, and /tmp is memory here.
      TMPDIR: /data
    ports: ["127.0.0.1:8000:8000"]
    volumes:
      - ./sequela.toml:/etc/sequela.toml:ro
      - sequela:/data
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    restart: unless-stopped
    depends_on:
      postgres: { condition: service_healthy }

  postgres:
    <<: *postgres
    environment:
      POSTGRES_USER: sequela
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in docker/.env}
    volumes: ["postgres:/var/lib/postgresql/data"]

  # HAPI asks no one for a token, so its port must stay on loopback.
  hapi:
    image: hapiproject/hapi:v8.4.0
    environment:
      spring.datasource.url: jdbc:postgresql://hapi-postgres/hapi
      spring.datasource.username: hapi
      spring.datasource.password: ${HAPI_POSTGRES_PASSWORD:?Set HAPI_POSTGRES_PASSWORD in docker/.env}
      spring.datasource.driverClassName: org.postgresql.Driver
      spring.jpa.properties.hibernate.dialect: ca.uhn.fhir.jpa.model.dialect.HapiFhirPostgresDialect
      hapi.fhir.fhir_version: R4
      # The base in its links, which Sequela follows only to the server that it was given.
      hapi.fhir.server_address: http://hapi:8080/fhir
      hapi.fhir.subscription.resthook_enabled: "true"
      hapi.fhir.bulk_export_enabled: "true"
    ports: ["127.0.0.1:8080:8080"]
    restart: unless-stopped
    depends_on:
      hapi-postgres: { condition: service_healthy }

  hapi-postgres:
    <<: *postgres
    environment:
      POSTGRES_USER: hapi
      POSTGRES_PASSWORD: ${HAPI_POSTGRES_PASSWORD:?Set HAPI_POSTGRES_PASSWORD in docker/.env}
    volumes: ["hapi-postgres:/var/lib/postgresql/data"]

volumes:
  sequela:
  postgres:
  hapi-postgres:
