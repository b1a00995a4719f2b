import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real recordings. Mark tests that use it `real_data`."""
    if not os.environ.get("GAZEBENCH_DATA"):
        pytest.skip("GAZEBENCH_DATA does not point at real recordings")
    return Path(os.environ["GAZEBENCH_DATA"]).resolve()
