"""A channel from one flat map of settings."""

from collections.abc import Mapping
from typing import Any

from gazebench.errors import ConfigError
from gazebench.settings import Settings, build, locate, suggest, take
from gazebench.tokenizers.channel import Channel
from gazebench.tokenizers.features import Feature, Motion, Nothing
from gazebench.tokenizers.quantizers import Grid, OneBin, Quantizer

# The paper's 24 x 18 cells are 5 degrees wide. Bins that are finer near zero keep to the feature's span.
MOTION_GRID_RANGE_DEG = (60, 45)


def channel_from_config(config: Mapping[str, Any], where: str) -> Channel:
    """From the import paths `feature`, `quantizer` and optionally `channel`, and the settings of each."""
    settings = dict(config)
    cls = locate(settings.pop("channel"), Channel, f"{where}.channel") if "channel" in settings else Channel
    feature = _part_class(cls, settings, "feature", Feature, where)
    quantizer = _part_class(cls, settings, "quantizer", Quantizer, where)
    _require_one_owner(settings, [part for part in (cls, feature, quantizer) if part], where)
    own = take(settings, cls)
    if feature:
        own["feature"] = build(feature, take(settings, feature), where)
    if quantizer:
        for name, span in _default_ranges(feature or Feature, quantizer).items():
            if name in quantizer.model_fields and settings.get(name) is None:
                settings[name] = span
        own["quantizer"] = build(quantizer, settings, where)
    channel = build(cls, own, where)
    if channel.continuous and (channel.event_type or channel.has_zero):
        raise ConfigError(
            f"{where}: continuous values have no index for an event type or a zero token to join. "
            f"Set {where}.event_type=false, and {where}.zero_token=false for a motion feature."
        )
    if feature is Nothing and quantizer is not OneBin:
        raise ConfigError(f"{where}: there is no feature to quantize. Choose one with tokenizer/feature=")
    return channel


def _part_class(cls: type[Channel], settings: dict[str, Any], name: str, base: Any, where: str) -> Any:
    """The class that `name` points to, or None if the channel's own default stands."""
    if name in settings or cls.model_fields[name].is_required():
        return locate(settings.pop(name, None), base, f"{where}.{name}")
    return None


def _require_one_owner(settings: Mapping[str, Any], parts: list[type[Settings]], where: str) -> None:
    for name in settings:
        owners = [part.__name__ for part in parts if name in part.model_fields]
        if len(owners) > 1:
            raise ConfigError(f"{where}.{name} is a setting of both {owners[0]} and {owners[1]}. Rename one.")
        if not owners:
            known = [field for part in parts for field in part.model_fields]
            names = " or ".join(part.__name__ for part in parts)
            raise ConfigError(f"{where}.{name} is not a setting of {names}.{suggest(name, known)}")


def _default_ranges(feature: type[Feature], quantizer: type[Quantizer]) -> dict[str, Any]:
    if quantizer is Grid and issubclass(feature, Motion) and feature.span_deg == Motion.span_deg:
        return {"range_deg": MOTION_GRID_RANGE_DEG}
    return {"range_deg": feature.span_deg, "radius_deg": max(feature.span_deg)}
