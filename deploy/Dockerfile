# From the root of the repository: docker build -f deploy/Dockerfile -t driftmon .
FROM python:3.11-slim-bookworm AS base

FROM base AS build
COPY . /source
RUN python -m venv /opt/driftmon && /opt/driftmon/bin/pip install --no-cache-dir "/source[kafka]"
RUN /opt/driftmon/bin/python -c "from driftmon.warm import warm_up; warm_up()"

FROM base
COPY --from=build /opt/driftmon /opt/driftmon
RUN useradd --uid 10001 --user-group --no-create-home driftmon \
    && install --directory --owner driftmon --group driftmon --mode 700 /var/lib/driftmon
# The image's kernels fit the CPU model that built it. Another model compiles its own, once, into the volume:
# kernels that fit every CPU count little more than half as fast.
ENV PATH=/opt/driftmon/bin:$PATH NUMBA_CACHE_DIR=/var/lib/driftmon/kernels
USER 10001:10001
VOLUME /var/lib/driftmon
EXPOSE 17438
ENTRYPOINT ["driftmon"]
CMD ["run", "/etc/driftmon/driftmon.yaml"]
