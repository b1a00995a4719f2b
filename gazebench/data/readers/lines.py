"""Which lines of delimited text are whole rows. Polars fills up short rows and cuts long ones unasked."""

import re
from codecs import BOM_UTF8

import numpy as np

from gazebench.errors import DataError

OTHER_BYTES = bytes(range(256)).translate(None, b'"\n')


def whole_rows(
    block: bytes, separator: bytes, width: int, first: int, ignore: bytes
) -> tuple[bytes, np.ndarray, int]:
    """`block` without blank and ignored lines, the number of each line that is left, and the next number."""
    block = block.removeprefix(BOM_UTF8) + (b"" if block.endswith(b"\n") else b"\n")
    row, shapes = separator * (width - 1) + b"\n", _shapes(block, separator)
    if shapes == row * (count := len(shapes) // width) and (b'"' not in block or count == block.count(b"\n")):
        return block, np.arange(first, first + count), first + count
    # A line end may be quoted, but only in a cell that starts with the quote.
    lines, kept = re.findall(rb'(?:(?<![^"\n%b])"[^"]*+"|[^"\n]++|")*+\n' % separator, block), []
    for at, line in enumerate(lines):
        if (shape := _shapes(line, separator)) == row:
            kept.append(at)
        elif line.strip(b" \t\r\n\x1a" + separator) and not re.match(ignore, line):
            fault = "an open quote" if b'"' in shape else f"{len(shape)} cells where the table has {width}"
            raise DataError(
                f"line {first + at} has {fault}. It is damaged, is not a sample, or has the separator inside "
                "a value."
            )
    return b"".join(lines[at] for at in kept), first + np.array(kept, int), first + len(lines)


def _shapes(text: bytes, separator: bytes) -> bytes:
    """Only the separators and line ends outside quotes, and a quote that is not closed."""
    marks = text.translate(None, OTHER_BYTES.replace(separator, b""))
    return re.sub(rb'"[^"]*"', b"", marks.replace(b'""', b"")) if b'"' in marks else marks


def without_cut_row(block: bytes, separator: bytes, width: int, last_cell_used: bool) -> bytes:
    """Drop a last line with no ending if it lacks cells, or its last value is the start of those above."""
    if block.endswith((b"\n", b"\r")) or not block:
        return block
    lines = block[-(2**14) :].splitlines()
    ends = [line.rpartition(separator)[2].strip(b" -") for line in lines]
    fractions = any(b"." in end or b"," in end for end in ends)
    *above, last = (re.sub(rb"^\d+|\d" if fractions else rb"\d", b"0", end) for end in ends)
    shorter = last_cell_used and last not in above and any(shape.startswith(last) for shape in above)
    cut = shorter or lines[-1].count(separator) + 1 < width or lines[-1].count(b'"') % 2
    return block[: block.rfind(b"\n") + 1] if cut else block
