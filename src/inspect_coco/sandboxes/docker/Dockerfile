# The default image. The base must be Debian or Ubuntu with Python as `python`.
ARG BASE_IMAGE=python:3.12.11-slim-bookworm
FROM ${BASE_IMAGE}

RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        bc build-essential ca-certificates curl git procps \
    && rm -rf /var/lib/apt/lists/*

RUN python -m pip install --no-cache-dir --break-system-packages \
    pytest==9.2.0 PyYAML==6.0.5 uv==0.14.0

WORKDIR /workspace
