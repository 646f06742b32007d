"""Takes secrets out of text, however a server or a library has spelled them."""

import html.entities
import re
from collections.abc import Iterable
from functools import cache, lru_cache

# Beyond those in use, so that a message may also quote a secret that has just been rotated.
_REMEMBERED = 64
_SHORT = 4  # a shorter secret is hidden only as a word of its own, or the 1 of nocache=1 would garble every number
_WORD_START = r"(?:(?<![^\W_])|(?<=%[0-9a-f]{2})|(?<=%25[0-9a-f]{2})|(?<=\\u[0-9a-f]{4})|(?<=\\[nt]))"
_LONG = 64  # so many characters find a token, whose rest is then known by its alphabet
_REST = r"""[^\s"'<>,]*"""


class Secrets:
    def __init__(self) -> None:
        self._known: dict[str, None] = {}  # the last used is last

    def remember(self, secret: str) -> str:
        if core := secret.strip():
            self._known.pop(core, None)
            self._known[core] = None
            if len(self._known) > _REMEMBERED:
                del self._known[next(iter(self._known))]
        return secret

    def redact(self, text: str) -> str:
        return _pattern(frozenset(self._known)).sub("<secret>", text) if text and self._known else text

    def redact_start(self, text: str) -> str:
        """For the start of a longer text, which may end in the middle of a secret."""
        text = self.redact(text)
        found = (re.search(_cut_off(secret), text, re.IGNORECASE) for secret in list(self._known))
        return text[: min((each.start() for each in found if each), default=len(text))]


def _cut_off(secret: str) -> str:
    """Its start, at the end of a text, where half an escape may stand."""
    rest = (rf"(?:{_character(sign)}|(?:[%&\\][\w#%;\\]{{0,12}})?\Z)" for sign in secret[1:_LONG])
    return _character(secret[0]) + "".join(rest) + r"\Z"


@lru_cache(8)
def _pattern(secrets: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(_spellings, sorted(secrets, key=len, reverse=True))), re.IGNORECASE)


def _spellings(secret: str) -> str:
    if len(secret) < _SHORT:
        return _WORD_START + "".join(map(_character, secret)) + r"(?![^\W_])"
    start, rest = ("".join(map(_character, part)) for part in (secret[:_LONG], secret[_LONG:]))
    return f"{start}(?:{rest}|{_REST})" if rest else start


@cache
def _character(sign: str) -> str:
    """As it is, or escaped for a URL, JSON, Go, Python or HTML, once or several times."""
    if sign.isascii() and sign.isalnum():
        return sign
    code, wide = ord(sign), sign.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    narrow = sign.encode(errors="surrogatepass").hex(" ").split()
    names = "|".join(name[:-1] for name, text in html.entities.html5.items() if text == sign and name.endswith(";"))
    forms = [
        "".join(f"%(?:25)*{byte}" for byte in narrow),
        "".join(rf"\\+x{byte}" for byte in narrow),
        "".join(rf"\\+u{unit}" for unit in wide),
        f"&(?:amp;)*(?:#0*{code}|#x0*{code:x}|{names});",
        rf"\\{{0,7}}{re.escape(sign)}",
        re.escape(sign.encode(errors="surrogatepass").decode("latin-1")),
    ]
    # In a query, a plus sign is a space.
    return f"(?:{'|'.join(dict.fromkeys(forms))}{r'|[+\s]|%(?:25)*2[0b]' * (sign in '+ ')})"
