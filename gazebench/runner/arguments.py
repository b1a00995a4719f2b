"""From what users type to overrides that Hydra's grammar accepts."""

import re

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from gazebench.errors import ConfigError

# Hydra would take the short spellings as plain strings, silently.
HYDRA_KEYS = {
    "target": "dataset@target",
    "target_event_interface": "event_interface@target_event_interface",
}
TYPED_KEYS = {spelt: typed for typed, spelt in HYDRA_KEYS.items()}
TEXT_KEY = re.compile(r"(root|dir|init|_spans|_column|_pattern|_uri|_experiment)$")
PLAIN_VALUE = re.compile(r"[A-Za-z0-9_.,+-]*")
CREDENTIALS = re.compile(r"://[^/\s]*@|[?&](password|pwd|token|secret)\w*=", re.IGNORECASE)


def to_override(argument: str, sweeping: bool) -> str:
    key, equals, value = argument.partition("=")
    if CREDENTIALS.search(argument):
        raise ConfigError(
            "Settings are saved and printed, so they cannot hold credentials. Use MLFLOW_TRACKING_USERNAME "
            "and MLFLOW_TRACKING_PASSWORD, MLFLOW_TRACKING_TOKEN, or MLFLOW_TRACKING_URI for a database."
        )
    if not equals:
        if argument.startswith("~"):
            return argument
        raise ConfigError(f"{argument!r} is not a setting. Settings look like dataset=egtea; see --help.")
    if key in ("tokenizer.feature", "tokenizer.quantizer") and "." not in value:
        raise ConfigError(f"{key} is swapped with a slash: {key.replace('.', '/')}={value}")
    if TEXT_KEY.search(key) and value != "null" and not value.startswith(("'", '"')):
        value = ",".join(map(quoted, _split(value) if sweeping else [value]))
    else:
        value = _repaired(value)
    return f"{HYDRA_KEYS.get(key, key)}={value}"


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _repaired(value: str) -> str:
    """Quote the parts of a value, such as `time(100ns)` or a name with an accent, that do not parse."""
    if PLAIN_VALUE.fullmatch(value):
        return value
    try:
        OverridesParser.create().parse_override(f"key={value}")
    except HydraException:
        if len(parts := _split(value)) > 1:
            return ",".join(map(_repaired, parts))
        if value.startswith("[") and value.endswith("]"):
            return f"[{','.join(_repaired(part.strip()) for part in _split(value[1:-1]))}]"
        return quoted(value)
    return value


def _split(value: str) -> list[str]:
    """At the commas outside brackets."""
    parts, depth = [""], 0
    for character in value:
        depth += (character in "([{") - (character in ")]}")
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return parts
