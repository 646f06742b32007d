"""What the routes take and give."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from http import HTTPStatus


@dataclass(frozen=True)
class Request:
    method: str  # a HEAD request arrives as GET, and its body is not sent
    path: str  # decoded, without the query
    headers: Mapping[str, str]  # names match in any case


@dataclass(frozen=True)
class Response:
    status: int
    content_type: str
    body: bytes | Iterable[bytes]
    headers: Mapping[str, str] = field(default_factory=dict)


def refusal(status: int, headers: Mapping[str, str] | None = None) -> Response:
    return Response(status, "text/plain; charset=utf-8", f"{HTTPStatus(status).phrase}\n".encode(), headers or {})
