"""What visitors may do beyond reading the configured signals. Other sites' pages may do none of it."""

import re
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from exporter.web.messages import Refused, Request

# Addresses, and names that no stranger can register and then point at this machine.
_PRIVATE_NAME = re.compile(r"[0-9.]+|\[[0-9a-f:.]+\]|[^.]+|.+\.(localhost|local|internal|svc|home\.arpa)")


@dataclass(frozen=True)
class Permissions:
    lifecycle: bool = False
    verdicts: bool = False
    explain: bool = False
    host_names: Sequence[str] = ()

    def check(self, action: Literal["verdicts", "explain"], request: Request) -> None:
        if not getattr(self, action):
            raise Refused(403, f"this needs --web.enable-{action}")
        name = re.sub(r":[0-9]*$", "", request.headers.get("host", "").lower())
        if not (_PRIVATE_NAME.fullmatch(name) or name in map(str.lower, [*self.host_names, socket.gethostname()])):
            raise Refused(403, f"this needs --web.host-name {name[:100]}")
        if request.method != "GET" and is_cross_site(request):
            raise Refused(403, "requests from other sites are refused")
        # No form can send this type, and a script of another site must ask first.
        if request.method == "POST" and not request.headers.get("content-type", "").startswith("application/json"):
            raise Refused(415, "send Content-Type: application/json")


def is_cross_site(request: Request) -> bool:
    """Browsers say so. Over plain HTTP they only give the origin, and other clients give neither."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")
