"""Tokenizers from settings: the library and Hydra must agree."""

import numpy as np
import pytest
from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf

from gazebench import check_tokenizer, load_tokenizer, make_tokenizer
from gazebench.errors import ConfigError
from gazebench.settings import preset
from gazebench.tokenizers import Channel, Feature, Quantizer, Tokenizer
from gazebench.tokenizers.channel import Encoded
from gazebench.tokenizers.features import Position, PreviousEvent
from gazebench.tokenizers.fitted import KMeans
from gazebench.tokenizers.quantizers import LogPolar, OneBin
from tests.helpers import REPOSITORY, TOKENIZERS, simulated

CONF = REPOSITORY / "conf"
PARTS = {
    part: sorted(path.stem for path in (CONF / "tokenizer" / part).glob("*.yaml"))
    for part in ("feature", "quantizer")
}
WITH_PARTS = [name for name in TOKENIZERS if "channel" not in preset("tokenizer", name)]


@pytest.fixture
def by_hydra(tmp_path):
    """Composes from the shipped groups and those in `tmp_path`."""
    main = {
        "defaults": [{"tokenizer": "ang_delta"}, "_self_"],
        "hydra": {"searchpath": [f"file://{CONF}"]},
    }
    OmegaConf.save(main, tmp_path / "main.yaml")
    with initialize_config_dir(str(tmp_path), version_base=None):
        yield lambda *overrides: OmegaConf.to_container(compose("main", list(overrides)).tokenizer)


def by_preset(name, **parts):
    return preset("tokenizer", name, parts)


def test_hydra_and_the_library_compose_each_file_alike(by_hydra):
    for name in TOKENIZERS:
        assert by_hydra(f"tokenizer={name}") == by_preset(name)
    for part, choices in PARTS.items():
        for choice in choices:
            swapped = by_hydra("tokenizer=recommended", f"tokenizer/{part}={choice}")
            assert swapped == by_preset("recommended", **{part: choice})


@pytest.mark.slow
@pytest.mark.parametrize("name", WITH_PARTS)
def test_and_each_swap_in_each_file(by_hydra, name):
    for part, choices in PARTS.items():
        for choice in choices:
            swapped = by_hydra(f"tokenizer={name}", f"tokenizer/{part}={choice}")
            assert swapped == by_preset(name, **{part: choice})


@pytest.mark.parametrize(
    "text",
    [
        "defaults: [recommended]\nstate: {rings: 3}",
        "defaults: [ang_delta, _self_, {override quantizer: own}]\nname: mine",
        "defaults: [_self_, {feature: stride}, {quantizer: grid}]\ndelta_stride_ms: 40",
    ],
)
def test_and_a_users_file(by_hydra, tmp_path, text):
    (tmp_path / "tokenizer/quantizer").mkdir(parents=True)
    (tmp_path / "tokenizer/quantizer/own.yaml").write_text(
        "# @package tokenizer\ndefaults: [polar]\nrings: 2"
    )
    (tmp_path / "tokenizer/mine.yaml").write_text(text)
    assert by_hydra("tokenizer=mine") == by_preset(str(tmp_path / "tokenizer/mine.yaml"))


@pytest.mark.parametrize("name", WITH_PARTS)
def test_a_swapped_part_has_its_own_defaults_and_none_of_the_old_parts(name):
    for choice, expected in (("kmeans", KMeans()), ("log_polar", LogPolar())):
        channel = make_tokenizer(name, feature="previous_event", quantizer=choice).channels[-1]
        assert (channel.feature, channel.quantizer) == (PreviousEvent(), expected)


def test_the_recommended_tokenizers_are_still_those_of_format_1():
    for name in ("recommended", "recommended_compact"):
        assert make_tokenizer(name).fit([]) == load_tokenizer(
            REPOSITORY / f"tests/stored/v1/tokenizers/{name}.json"
        )


def test_one_setting_of_the_state_channel_can_change():
    quantizer = make_tokenizer("recommended", state={"rings": 3}).channels[0].quantizer
    assert (quantizer.rings, quantizer.radius_deg) == (3, 32)


class Ringed(PreviousEvent):
    rings: int = 2


def test_a_setting_that_two_parts_share_or_none_takes_is_refused():
    with pytest.raises(ConfigError, match=r"tokenizer\.rings is a setting of both Ringed and LogPolar"):
        Tokenizer.from_config(preset("tokenizer", "log_polar") | {"feature": f"{__name__}.Ringed"})
    with pytest.raises(ConfigError, match=r"tokenizer\.rings is not a setting of .*KMeans"):
        make_tokenizer("recommended", quantizer="kmeans", rings=6)
    with pytest.raises(ConfigError, match="Did you mean delta_stride_ms"):
        make_tokenizer(stride_ms=40)
    with pytest.raises(ConfigError, match="compass has no quantizer in its defaults"):
        make_tokenizer(REPOSITORY / "docs/plugin/tokenizer/compass.yaml", quantizer="kmeans")


class Side(Channel):
    """Which side of `middle_deg` gaze was on a moment ago."""

    feature: Feature = Position()
    quantizer: Quantizer = OneBin()
    middle_deg: float = 0

    @property
    def size(self):
        return 2

    @property
    def memory_ms(self):
        return 500

    def encode(self, events):
        trace = events.recording.trace()
        first = trace.segment.searchsorted(events.segment)
        sample = np.maximum(trace.time_ms.searchsorted(events.time_ms - 400), first)
        ids = (trace.yaw_deg[sample] > self.middle_deg).astype(np.int32)
        return Encoded(ids, events.position_deg, ids * 0, events.known_at_ms, ids >= 0)

    def centres_deg(self):
        return np.array([[-5, 0], [5, 0]])


def test_a_channel_of_ones_own_keeps_the_contract_saves_and_runs_live(tmp_path):
    (tmp_path / "side.yaml").write_text(f"name: side\nchannel: {__name__}.Side")
    tokenizer = make_tokenizer(tmp_path / "side.yaml", event_interface="tick", middle_deg=2)
    check_tokenizer(tokenizer, range(4))
    tokenizer.save(tmp_path / "side.json")
    assert load_tokenizer(tmp_path / "side.json") == tokenizer
    assert set(tokenizer.encode(simulated().recordings[0]).ids) == {0, 1}
    assert len(tokenizer.live(20).push(0, 0, 0)) == 1
