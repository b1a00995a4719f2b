"""With `model.init`, a job's config says what the model that it starts from really is."""

from pathlib import Path

import yaml

from gazebench.errors import ConfigError
from gazebench.results.folder import CONFIG
from gazebench.runner.roles import Config
from gazebench.settings import import_path
from gazebench.trained import load_model


def inherit(config: Config, chosen: dict[str, str]) -> None:
    """Take the model's settings, and its run's tokenizer unless one was chosen, in place."""
    asked = config["model"]
    learner = load_model(asked["init"], "cpu").learner
    config["model"] = learner.model_dump(mode="json") | {
        "kind": import_path(type(learner)),
        "init": asked["init"],
    }
    for key in chosen:
        group, _, setting = key.lstrip("+").partition(".")
        if group == "model" and asked[setting or "name"] != (own := config["model"].get(setting or "name")):
            raise ConfigError(
                f"model.init={asked['init']} has {key}={own}. "
                f"Fine-tuning keeps the architecture, so leave {key} out."
            )
    path = Path(asked["init"], CONFIG).expanduser()
    earlier = yaml.safe_load(path.read_bytes()) if path.exists() and learner.reads_tokens else {}
    for block in ("tokenizer", "event_interface"):
        if block in earlier and not any(key.lstrip("+").startswith((block, "tokenizer")) for key in chosen):
            config[block] = earlier[block]
