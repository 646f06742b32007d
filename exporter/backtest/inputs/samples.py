"""The samples of a file, before they are put on steps."""

from dataclasses import dataclass

from detectors.contract import Floats, Ints


@dataclass(frozen=True)
class Samples:
    """Rows of values. Series `part * columns + column` is one column of the rows of one part.

    A file with a column for each series has one part; one with a row for each sample has a part for each series.
    """

    names: list[str]
    times: Floats
    parts: Ints
    values: Floats  # by column and row; NaN is no sample, and infinity a sample without a figure
