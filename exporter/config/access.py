"""How to reach other servers."""

from exporter.config.fields import Duration, Section, Timeout


class Endpoint(Section):
    url: str
    timeout: Timeout = 30


class PrometheusConfig(Endpoint):
    url: str = "http://localhost:9090"
    query_offset: Duration = 30


class RemoteWriteConfig(Endpoint):
    pass
