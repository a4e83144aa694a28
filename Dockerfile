# The web page and the HTTP API. docs/platforms.md says how to run it, and scripts/check-image takes these steps without Docker.
FROM python:3.14-slim
ARG EXTRAS=serve,video,raw
WORKDIR /app
COPY pyproject.toml README.md LICENSE source/
COPY src source/src/
RUN python -m venv venv \
    && venv/bin/pip install --no-cache-dir --only-binary :all: "./source[$EXTRAS]" \
    && rm -r source

# The pixel loops are compiled for the CPU that runs them. Only /tmp is written, so any user id and --read-only work.
ENV XDG_CACHE_HOME=/tmp/cache
USER 65534:65534
EXPOSE 8765
HEALTHCHECK CMD ["/app/venv/bin/python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8765); c.request('GET', '/api/health'); assert c.getresponse().status == 200"]
ENTRYPOINT ["/app/venv/bin/unmurk"]
CMD ["serve", "--host", "0.0.0.0"]
