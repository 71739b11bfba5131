# Build from the repository's root: docker build -f server/Dockerfile -t fedfault-server .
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
    && install -d -o fedfault -g fedfault -m 700 /state /invite
COPY --from=build /opt/fedfault /opt/fedfault
ENV PATH=/opt/fedfault/bin:$PATH
USER 10001:10001
VOLUME /state
EXPOSE 7443
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s CMD ["fedfault", "server", "health", "--state", "/state"]
CMD ["fedfault", "server", "run", "--state", "/state"]
