"""Which settings may name people, and so stay out of what is shared: MLflow, reports and tables."""

import re
from typing import Any

WITHHELD = "(withheld)"
# Folders, files and recordings are often named after people, and patterns and filters quote those names.
PRIVATE_KEY = re.compile(
    r"(root|dir|folder|path|file|filename|exclude|pattern|spans|init|uri|storage|variants)s?[=:]|row_filter"
)
LOOKS_LIKE_A_PATH = re.compile(r"[/\\@]|\.(csv|tsv|txt|json|yaml|xlsx|parquet|np[yz]|pt|safetensors)\b")
MAY_HOLD_A_SLASH = re.compile(r"(objective|activities|_labels|_columns?)$")


def spelt(value: Any) -> str:
    """A setting's value as it is typed: `[12,9]`, `true`, `null`."""
    if isinstance(value, list):
        return f"[{','.join(map(spelt, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{spelt(item)}" for key, item in value.items()) + "}"
    if isinstance(value, bool):
        return str(value).lower()
    return "null" if value is None else str(value)


def is_private(key: str, value: Any) -> bool:
    text = spelt(value)
    if text in ("null", "[]", "pretrained") or MAY_HOLD_A_SLASH.search(key):
        return False
    return bool(PRIVATE_KEY.search(f"{key}={text}") or LOOKS_LIKE_A_PATH.search(text))


def without_private(config: dict[str, Any]) -> dict[str, Any]:
    shared: dict[str, Any] = {}
    for key, value in config.items():
        if isinstance(value, dict) and key != "row_filter":
            shared[key] = without_private(value)
        else:
            shared[key] = WITHHELD if is_private(key, value) else value
    return shared


def without_private_argument(argument: str) -> str:
    """One `key=value` of a command line."""
    key, equals, value = argument.partition("=")
    return f"{key}={WITHHELD}" if equals and is_private(key, value) else argument
