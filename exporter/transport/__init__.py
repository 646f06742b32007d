"""HTTP requests to Prometheus and to remote-write receivers."""

from exporter.transport.client import Reply, Transport
from exporter.transport.failures import TransportError

__all__ = ["Reply", "Transport", "TransportError"]
