"""Recordings to events."""

from collections.abc import Mapping
from typing import Any

from gazebench.events.clocked import FrameSpan, Moved, Tick
from gazebench.events.core import EventInterface, Events
from gazebench.events.ivt import IVT
from gazebench.events.native import Native
from gazebench.settings import build, locate

__all__ = ["IVT", "EventInterface", "Events", "FrameSpan", "Moved", "Native", "Tick", "interface_from_config"]


def interface_from_config(config: Mapping[str, Any], where: str = "event_interface") -> EventInterface:
    settings = {key: value for key, value in config.items() if key not in ("name", "detector")}
    return build(locate(config.get("detector"), EventInterface, f"{where}.detector"), settings, where)
