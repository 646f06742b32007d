# Any glibc base with python3 (3.15 or newer), its venv module and a shell.
ARG BASE=docker.io/library/python:3.15-slim-trixie

FROM ${BASE} AS build
# NEURAL=true adds the CPU build of torch, for the cnn and lstm detectors.
ARG NEURAL=false
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
# Kernels for the build machine's own processor would be of no use on another.
ENV PATH=/opt/venv/bin:$PATH PIP_NO_CACHE_DIR=1 NUMBA_CPU_NAME=generic
WORKDIR /source
COPY deploy/image/requirements.txt ./
RUN python3 -m venv /opt/venv \
    && case "$NEURAL" in \
        true) pip install --no-deps --index-url "$TORCH_INDEX" torch && pip install torch ;; \
        false) ;; \
        *) echo "NEURAL must be true or false, not $NEURAL" >&2; exit 1 ;; \
    esac \
    && pip install --no-deps --requirement requirements.txt
COPY . ./
RUN pip install --no-deps . && pip check \
    && NUMBA_CACHE_DIR=/opt/kernels python deploy/image/compile_kernels.py \
    && install -m 755 deploy/image/entrypoint.sh /opt/venv/bin/entrypoint \
    && install -m 755 deploy/image/keep_running.py /opt/venv/bin/keep-running \
    && chmod -R a+rX /opt/kernels /opt/venv

FROM ${BASE}
LABEL org.opencontainers.image.title=anomaly-exporter org.opencontainers.image.licenses=Apache-2.0
COPY --from=build /opt/venv /opt/venv
COPY --from=build /opt/kernels /opt/kernels
RUN echo 'exporter:x:65532:65532::/tmp:/usr/sbin/nologin' >> /etc/passwd \
    && install -d -o 65532 -g 0 -m 770 /var/lib/anomaly-exporter
ENV PATH=/opt/venv/bin:$PATH NUMBA_CPU_NAME=generic
USER 65532:65532
# The only two places that are written to.
VOLUME /tmp /var/lib/anomaly-exporter
EXPOSE 10787
ENTRYPOINT ["entrypoint"]
CMD ["serve"]
