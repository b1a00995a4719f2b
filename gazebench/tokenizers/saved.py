"""A tokenizer's parts as JSON."""

from importlib import import_module
from pathlib import Path
from typing import Any

from gazebench.settings import Settings, build, describe, import_path
from gazebench.tokenizers.channel import Channel
from gazebench.tokenizers.features import Feature
from gazebench.tokenizers.quantizers import Quantizer


def channel_to_json(channel: Channel) -> dict[str, Any]:
    return channel.model_dump(mode="json", exclude={"feature", "quantizer"}) | {
        "channel": import_path(type(channel)),
        "feature": describe(channel.feature),
        "quantizer": describe(channel.quantizer),
    }


def channel_from_json(saved: dict[str, Any]) -> Channel:
    settings = saved | {
        "feature": part_from_json(saved["feature"], Feature),
        "quantizer": part_from_json(saved["quantizer"], Quantizer),
    }
    cls = settings.pop("channel", import_path(Channel))  # format 1 does not name it
    return part_from_json({"class": cls, "settings": settings}, Channel)


def part_from_json[S: Settings](saved: dict[str, Any], base: type[S]) -> S:
    # Only classes that are already imported, or are shipped, so that a file cannot name code to run.
    module = saved["class"].rpartition(".")[0]
    if module in {f"{__package__}.{file.stem}" for file in Path(__file__).parent.glob("*.py")}:
        import_module(module)
    classes = [base]
    for cls in classes:
        classes.extend(cls.__subclasses__())
    known = {import_path(cls): cls for cls in classes}
    if saved["class"] not in known:
        raise ValueError(f"its part {saved['class']} is unknown. If you trust that module, import it first")
    return build(known[saved["class"]], saved["settings"], saved["class"])
