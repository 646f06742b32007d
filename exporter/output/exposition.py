"""The finished text of every signal and group, ready for a scrape."""

from collections import defaultdict
from dataclasses import dataclass

from exporter.engine.results import Sheet
from exporter.names import GAUGES
from exporter.output.deflated import Deflated
from exporter.output.text import SheetText, header

type Pieces = dict[str, list[Deflated | bytes]]  # by gauge
_SMALL = 2048  # bytes; starting a compressor costs more than compressing so few with others at each scrape


@dataclass(frozen=True)
class _Page:
    legacy: Pieces
    utf8: Pieces


class Exposition:
    def __init__(self) -> None:
        self._headers = {gauge: header(gauge, description) for gauge, description in GAUGES.items()}
        self._pages: dict[str, _Page] = {}
        self._texts: dict[str, dict[tuple[str, bool], SheetText]] = defaultdict(dict)

    def publish(self, source: str, sheets: list[Sheet]) -> None:
        """Replace a source's gauges. Each source is published by one thread at a time."""
        if not sheets:
            self._pages.pop(source, None)
            self._texts.pop(source, None)
            return
        legacy = self._render(source, sheets, utf8=False)
        differs = any(text.labeller.has_utf8_names for text in self._texts[source].values())
        self._pages[source] = _Page(legacy, self._render(source, sheets, utf8=True) if differs else legacy)

    def pieces(self, utf8: bool) -> list[Deflated]:
        pages = [page.utf8 if utf8 else page.legacy for page in self._pages.copy().values()]
        pieces = []
        for gauge, heading in self._headers.items():
            if samples := [piece for page in pages for piece in page.get(gauge, ())]:
                small = (piece for piece in samples if isinstance(piece, bytes))
                pieces.append(Deflated.of(b"".join([heading, *small])))
                pieces += [piece for piece in samples if isinstance(piece, Deflated)]
        return pieces

    def _render(self, source: str, sheets: list[Sheet], utf8: bool) -> Pieces:
        pieces: Pieces = defaultdict(list)
        for sheet in sheets:
            text = self._texts[source].setdefault((sheet.name, utf8), SheetText(utf8))
            for gauge, lines in text.render(sheet):
                pieces[gauge].append(lines if len(lines) < _SMALL else Deflated.of(lines))
        return pieces
