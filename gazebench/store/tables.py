"""Tables as file contents."""

import io

import polars as pl


def to_parquet(table: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    table.write_parquet(buffer)
    return buffer.getvalue()


def to_csv(table: pl.DataFrame) -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe. Plain numbers do not."""
    text = pl.col(pl.String)
    runs = text.str.contains(r"^\s*[=+\-@]|^[\t\r]") & ~text.str.contains(r"^[+-]?\d+(\.\d+)?$")
    return (
        table.with_columns(pl.when(runs).then(text.str.replace("^", "'")).otherwise(text))
        .write_csv()
        .encode()
    )
