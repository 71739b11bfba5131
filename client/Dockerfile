# Build from the repository's root: docker build -f client/Dockerfile -t fedfault-client .
FROM python:3.11-slim-bookworm AS build
ENV PATH=/opt/fedfault/bin:$PATH
# PyPI's torch brings several GB of CUDA.
RUN python -m venv /opt/fedfault \
    && pip install --no-cache-dir --index-url https://download.pytorch.org/whl/cpu torch==2.13.0
COPY . /source
RUN pip install --no-cache-dir /source

FROM python:3.11-slim-bookworm
# A new volume takes its owner from the folder that it covers.
RUN groupadd -g 10001 fedfault && useradd -l -u 10001 -g 10001 fedfault \
    && install -d -o fedfault -g fedfault /plant /out
COPY --from=build /opt/fedfault /opt/fedfault
ENV PATH=/opt/fedfault/bin:$PATH XDG_CACHE_HOME=/out/cache
USER 10001:10001
VOLUME /out
# Healthy means linked to the server. The first reading of a large plant can take minutes.
HEALTHCHECK --interval=30s --timeout=10s --start-period=10m CMD ["test", "-e", "/out/.linked"]
CMD ["fedfault", "client", "/plant", "--invite", "/invite/plant.invite", "--out", "/out"]
