FROM python:3.11-slim-bookworm AS build
RUN pip install --no-cache-dir uv==0.13.15
ENV UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 VIRTUAL_ENV=/opt/threadquery
WORKDIR /source
# As constraints, the lock fixes every version and brings in none of its development tools.
COPY pyproject.toml requirements.lock ./
RUN uv venv /opt/threadquery \
    && uv pip install --requirement pyproject.toml --all-extras --constraint requirements.lock
COPY README.md ./
COPY bot bot
COPY core core
COPY memory memory
RUN uv pip install --no-deps .

FROM python:3.11-slim-bookworm
# The fonts are for charts with Chinese, Japanese or Korean labels.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends fonts-noto-cjk tini \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --user-group --create-home threadquery \
    && install -d -o threadquery -g threadquery -m 700 \
        /var/lib/threadquery /var/lib/threadquery/models
COPY --from=build /opt/threadquery /opt/threadquery
# XDG_DATA_HOME leads to the same folder when a copy of .env.example blanks THREADQUERY_HOME.
ENV PATH=/opt/threadquery/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    THREADQUERY_HOME=/var/lib/threadquery \
    XDG_DATA_HOME=/var/lib
# threadquery.toml is read from here, if one is mounted.
WORKDIR /config
USER 10001:10001
VOLUME /var/lib/threadquery
EXPOSE 8000

# http.client, since urllib would go through HTTP_PROXY.
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s CMD ["python", "-I", "-c", \
    "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000, timeout=5); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]

# tini reaps orphans. It signals the bot alone, which needs its children while it drains.
ENTRYPOINT ["tini", "--"]
# Without a token, Slack and Discord are answered and HTTP stays inside the container.
CMD ["sh", "-c", "[ -n \"$THREADQUERY_API_TOKEN\" ] || echo 'THREADQUERY_API_TOKEN is not set, so HTTP cannot be reached from outside this container.' >&2; exec threadquery serve ${THREADQUERY_API_TOKEN:+--host 0.0.0.0}"]
