#!/bin/sh
# Runs anomaly-exporter with the image's compiled kernels, and with defaults that suit a container.

# numba reads a cache only where it could also write.
kernels=/tmp/anomaly-exporter-kernels
if rm -rf "$kernels" && mkdir -m 700 "$kernels" && cp -R /opt/kernels/. "$kernels"; then
    export NUMBA_CACHE_DIR="$kernels"
else
    echo "warning: compiling the detectors afresh, which is slow; mount a writable /tmp" >&2
fi

# Of two equal flags, the later one counts.
if [ "$1" = serve ]; then
    shift
    set -- serve --web.listen-address=:10787 --storage.path=/var/lib/anomaly-exporter "$@"
fi
exec anomaly-exporter "$@"
