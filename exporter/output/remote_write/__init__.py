"""Remote write 1.0: a second output, for stacks that do not scrape."""

from exporter.output.remote_write.writer import RemoteWriter

__all__ = ["RemoteWriter"]
