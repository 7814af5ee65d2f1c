FROM python:3.11-slim

WORKDIR /source
COPY pyproject.toml requirements.lock README.md ./
COPY protocols protocols
COPY meetings meetings
COPY agents agents
COPY curation curation
COPY mesh mesh
RUN pip install --no-cache-dir --constraint requirements.lock . \
    && useradd --uid 10001 --create-home mesh \
    && install --directory --owner mesh --mode 700 /data

USER mesh
WORKDIR /data
ENV MESH_HOME=/data HF_HOME=/data/models HF_HUB_DISABLE_TELEMETRY=1
VOLUME /data
EXPOSE 8000
CMD ["mesh", "serve", "--host", "0.0.0.0"]
