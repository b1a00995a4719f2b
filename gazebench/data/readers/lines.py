"""Which lines of a delimited file are whole rows. Polars does not check that when it reads few columns."""

import re

import numpy as np

from gazebench.errors import DataError

NEWLINE, QUOTE = ord("\n"), ord('"')
ENOUGH_DECIMALS = 6


def whole_rows(
    block: bytes, separator: bytes, width: int, first_line: int, ignore: re.Pattern[bytes]
) -> tuple[bytes, np.ndarray, int]:
    """`block` without blank and ignored lines, each row's line number, and the next block's first.

    `block` ends with a newline. A line with more or fewer than `width` cells is an error.
    """
    data = np.frombuffer(block, np.uint8)
    is_end, is_separator = data == NEWLINE, data == ord(separator)
    ends = np.flatnonzero(is_end)
    count, lines = len(ends), np.arange(len(ends))
    if b'"' in block:
        quoted = np.logical_xor.accumulate(data == QUOTE)
        is_separator &= ~quoted
        lines = np.flatnonzero(~quoted[ends])
        if quoted[-1]:
            raise DataError(
                f"line {first_line + (lines[-1] + 1 if len(lines) else 0)}: a quote is not closed"
            )
        ends = ends[lines]
    starts = np.concatenate([[0], ends[:-1] + 1])
    cells = _count_before(is_separator, ends)
    cells[1:] -= cells[:-1].copy()
    cells += 1

    # Empty cells past the header's are a habit if most rows have them. In one row they mean shifted values.
    usual = np.bincount(cells[cells >= width], minlength=1).argmax()
    keep = np.ones(len(ends), bool)
    for row in np.flatnonzero((cells != width) | (cells != usual)).tolist():
        line = block[starts[row] : ends[row]]
        if not line.strip(b" \t\r\x1a" + separator) or ignore.match(line):
            keep[row] = False
        elif cells[row] != usual or b"".join(line.split(separator)[width - usual :]).strip():
            raise DataError(
                f"line {first_line + lines[row]} has {cells[row]} cells where the header has {width}. It is "
                "damaged, is not a sample, or has the separator inside a value."
            )
    if not keep.all():
        block = data[np.repeat(keep, ends + 1 - starts)].tobytes()
    return block, first_line + lines[keep], first_line + count


def _count_before(marks: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """`marks.cumsum()` just before each position, but 64 marks at a time and so much faster."""
    packed = np.packbits(marks, bitorder="little")
    words = np.append(packed, np.zeros(8 - len(packed) % 8, np.uint8)).view("<u8")
    word, bit = positions >> 6, (positions & 63).astype(np.uint64)
    return np.bitwise_count(words).cumsum(dtype=np.int64)[word] - np.bitwise_count(words[word] >> bit)


def close_last_line(block: bytes, separator: bytes, width: int, last_column_used: bool) -> bytes:
    """End with a newline. A last row without one may have been cut, and stays only if it looks whole."""
    if block.endswith((b"\n", b"\r")):
        return block if block.endswith(b"\n") else block + b"\n"
    start = block.rfind(b"\n") + 1
    last = block[start:].split(separator)
    whole = len(last) >= width and block.count(b'"', start) % 2 == 0
    if whole and last_column_used and len(last) == width and not last[-1].endswith(b'"'):
        above = block[block.rfind(b"\n", 0, max(start - 1, 0)) + 1 : start].split(separator)[-1].strip()
        whole = last[-1].strip() == above or _decimals(last[-1]) >= min(_decimals(above), ENOUGH_DECIMALS) > 0
    return block + b"\n" if whole else block[:start]


def _decimals(cell: bytes) -> int:
    match = re.search(rb"[.,](\d+)(e[-+]\d\d)?$", cell, re.IGNORECASE)
    return len(match[1]) if match else 0
