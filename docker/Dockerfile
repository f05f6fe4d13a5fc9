# Build from the top of the checkout: docker build -f docker/Dockerfile -t sequela .
FROM python:3.12-slim AS build
RUN python -m venv /opt/sequela
ENV PATH=/opt/sequela/bin:$PATH
WORKDIR /source
COPY . .
RUN pip install --no-cache-dir .

FROM python:3.12-slim
RUN useradd --uid 10001 --create-home --home-dir /data --shell /usr/sbin/nologin sequela
COPY --from=build /opt/sequela /opt/sequela
# The installation is not the user's to write to, so caches go to /tmp.
ENV PATH=/opt/sequela/bin:$PATH MPLCONFIGDIR=/tmp/matplotlib NUMBA_CACHE_DIR=/tmp/numba
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import http.client, sys; server = http.client.HTTPConnection('127.0.0.1:8000'); server.request('GET', '/health'); sys.exit(server.getresponse().status != 200)"]
ENTRYPOINT ["sequela"]
# Every address of the container. Who can reach it depends on where its port is published.
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
