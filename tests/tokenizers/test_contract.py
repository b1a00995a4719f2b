"""One contract for every tokenizer, and proof that the check can fail."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gazebench import check_tokenizer, make_tokenizer
from gazebench.events import IVT
from gazebench.tokenizers import Channel, Measured, Motion, Tokenizer
from gazebench.tokenizers.contract import ContractError
from gazebench.tokenizers.features import NextEvent, Position
from gazebench.tokenizers.quantizers import Grid
from tests.helpers import TOKENIZERS

INTERFACES = ["ivt", "native", "frame_span", "tick", "moved"]
FEATURES = ["stride", "next_event", "previous_event", "rotation", "position", "from_mean"]
QUANTIZERS = ["grid", "mu_law", "polar", "log_polar", "kmeans", "quantile"]


@pytest.mark.parametrize("interface", [None, *INTERFACES[1:]])
@pytest.mark.parametrize("name", TOKENIZERS)
@settings(max_examples=2)
@given(seed=st.integers(0, 10_000))
def test_every_tokenizer_keeps_the_contract(name, interface, seed):
    briefly = {"k": 32, "max_steps": 10} if name == "learned" else {}
    check_tokenizer(make_tokenizer(name, event_interface=interface, **briefly), range(seed, seed + 4))


@given(st.sampled_from(FEATURES), st.sampled_from(QUANTIZERS), st.booleans(), st.integers(0, 10_000))
def test_parts_can_be_crossed(feature, quantizer, event_type, seed):
    check_tokenizer(make_tokenizer(feature=feature, quantizer=quantizer, event_type=event_type), [seed])


@given(
    st.sampled_from(["ang_delta", "ang_state_and_motion"]),
    st.sampled_from(INTERFACES),
    st.fixed_dictionaries(
        {
            "delta_stride_ms": st.floats(5, 500),
            "stride_tolerance_ms": st.none() | st.floats(0, 200),
            "interpolate": st.sampled_from(["events", "samples"]),
            "zero_token": st.booleans(),
            "out_of_range": st.sampled_from(["clip", "token"]),
        }
    ),
    st.integers(0, 10_000),
)
def test_every_option_of_ang_delta_keeps_the_contract(name, interface, options, seed):
    check_tokenizer(make_tokenizer(name, event_interface=interface, **options), [seed])


class Early(NextEvent):
    def measure(self, events):
        return Measured(super().measure(events).values_deg, events.known_at_ms)


class AcrossGaps(Motion):
    def measure(self, events):
        return Measured(np.diff(events.position_deg, axis=0, prepend=np.nan), events.known_at_ms)


class NotMotion(Position):
    ignores_offset = True


class Overflowing(Grid):
    def encode(self, values_deg):
        return super().encode(values_deg) * 3


@pytest.mark.parametrize(
    ("feature", "quantizer", "rule"),
    [
        (Early(), Grid(), "cutting"),
        (AcrossGaps(), Grid(), "moving one segment"),
        (NotMotion(), Grid(), "ignores_offset"),
        (Position(), Overflowing(), "vocabulary"),
    ],
)
def test_a_broken_tokenizer_is_caught(feature, quantizer, rule):
    with pytest.raises(ContractError, match=rule):
        check_tokenizer(Tokenizer("broken", (Channel(feature=feature, quantizer=quantizer),), IVT()))
