"""State on disk."""

from exporter.storage.store import Store

__all__ = ["Store"]
