"""What the routes take and give."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from http import HTTPStatus

_GZIP = re.compile(r"\bgzip\b(?!\s*;\s*q=0(?:\.0*)?\s*(?:,|$))", re.I)


@dataclass(frozen=True)
class Request:
    method: str  # a HEAD request arrives as GET, and its body is not sent
    path: str  # decoded, without the query
    headers: Mapping[str, str]  # names match in any case
    query: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""

    @property
    def takes_gzip(self) -> bool:
        return bool(_GZIP.search(self.headers.get("accept-encoding", "")))


@dataclass(frozen=True)
class Response:
    status: int
    content_type: str
    body: bytes | Iterable[bytes]
    headers: Mapping[str, str] = field(default_factory=dict)


def refusal(status: int, headers: Mapping[str, str] | None = None) -> Response:
    return Response(status, "text/plain; charset=utf-8", f"{HTTPStatus(status).phrase}\n".encode(), headers or {})


class Refused(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
