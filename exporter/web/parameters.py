"""A view's parameters, from its address or from a JSON body."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import UTC, datetime

import msgspec

from exporter.config.fields import whole_seconds
from exporter.errors import InputError
from exporter.history import steps_between
from exporter.series import key_of, labels_of
from exporter.web.messages import Request

_MOST_STEPS = 250_000
_MOST_LABELS = 100
_WAIT, _FIRST_WAIT = 2.5, 0.25  # seconds, after which a view says how far it has got


class Parameters:
    def __init__(self, request: Request) -> None:
        self.given: Mapping[str, str] = dict(request.query)
        # A browser that opens a page gets it soon, and loads the plotting library while the work goes on.
        self.wait = _FIRST_WAIT if "text/html" in request.headers.get("accept", "") else _WAIT
        if request.method == "POST":
            try:
                body = msgspec.json.decode(request.body, type=dict[str, str | int | dict[str, str]])
            except ValueError as error:
                raise InputError(f"the body must be a JSON object: {error}") from None
            self.given = {name: key_of(v).decode() if isinstance(v, dict) else str(v) for name, v in body.items()}

    def __getitem__(self, name: str) -> str:
        return self.given.get(name, "")

    def choice[Word: str](self, name: str, words: Collection[Word], default: Word | None = None) -> Word:
        if not self[name] and default is not None:
            return default
        for word in words:
            if word == self[name]:
                return word
        raise InputError(f"{name}: {self[name][:100]!r} is not one of {', '.join(list(words)[:30])}")

    def number(self, name: str, default: int, most: int) -> int:
        text = self[name] or str(default)
        if not (text.isascii() and text.isdecimal() and len(text) < 20 and int(text) <= most):
            raise InputError(f"{name}: must be a whole number from 0 to {most:,}")
        return int(text)

    @property
    def key(self) -> bytes:
        with suppress(ValueError):
            if len(labels := labels_of((self["labels"] or "{}").encode())) <= _MOST_LABELS:
                return key_of(labels)
        raise InputError('labels: must be a JSON object of texts, like {"pod": "api-1"}')

    def time(self, name: str, origin: int, default: str = "0") -> int:
        """Unix seconds, RFC 3339, or a duration before `origin`."""
        text = self[name].strip().removeprefix("now").removeprefix("-") or default
        with suppress(ValueError):
            return max(origin - whole_seconds(text), 1)
        with suppress(ValueError, OverflowError):
            time = datetime.fromtimestamp(int(text), UTC) if text.isdecimal() else datetime.fromisoformat(text)
            if time.year > 1973:
                return int(time.replace(tzinfo=time.tzinfo or UTC).timestamp())
        raise InputError(f"{name}: {text[:100]!r} is neither a duration like 6h nor a time like 2027-03-04T15:00:00Z")

    def steps(self, newest: int, step: int, default: str) -> range:
        end = min(self.time("end", newest), newest)
        steps = steps_between(self.time("start", end, default), end, step)
        if not steps:
            raise InputError("there is no step between start and end; the newest may not have been read yet")
        if len(steps) > _MOST_STEPS:
            raise InputError(f"the period has {len(steps):,} steps, and the limit is {_MOST_STEPS:,}")
        return steps
