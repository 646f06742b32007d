"""A group: series that are watched together."""

from typing import Annotated

from pydantic import Field

from exporter.config.fields import AddedLabels, Name, Section


class GroupConfig(Section):
    name: Name
    signals: Annotated[tuple[Name, ...], Field(min_length=1)]
    by: tuple[Name, ...] = ()
    window: int = 50
    min_correlation: float = 0.9
    labels: AddedLabels = Field(default_factory=dict)
