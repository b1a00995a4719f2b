import numpy as np
import pytest

from gazebench.data.eyes import combine_eyes
from gazebench.data.geometry import angles_to_ray, ray_to_angles

YAW_DEG = np.repeat([5.0, -10, 12, 0], 50)
SAMPLE = np.arange(200)


def eye(offset_deg, lost):
    return angles_to_ray(YAW_DEG + offset_deg, np.zeros(200)).T * ~lost


@pytest.mark.parametrize(
    ("left_lost", "right_lost"),
    [
        (SAMPLE < 0, SAMPLE % 20 < 5),
        (SAMPLE > 120, SAMPLE < 70),
        (SAMPLE % 2 == 0, SAMPLE % 2 == 1),
    ],
)
def test_losing_an_eye_moves_gaze_nowhere(left_lost, right_lost):
    yaw_deg, _ = ray_to_angles(*combine_eyes(eye(1.5, left_lost), eye(-1.5, right_lost)))
    np.testing.assert_allclose(yaw_deg, YAW_DEG, atol=0.1)


def test_a_change_of_vergence_during_a_loss_makes_no_jump():
    half_deg = np.where(SAMPLE < 30, 0.5, 3)
    rays = combine_eyes(eye(half_deg, SAMPLE < 0), eye(-half_deg, (SAMPLE >= 30) & (SAMPLE < 90)))
    assert np.abs(np.diff(ray_to_angles(*rays)[0])[85:95]).max() < 0.1


def test_an_eye_that_is_hardly_seen_does_not_bend_the_other():
    rays = combine_eyes(eye(0, SAMPLE == 7), eye(25, SAMPLE != 100))
    np.testing.assert_allclose(ray_to_angles(*rays)[0], np.where(SAMPLE == 7, np.nan, YAW_DEG), atol=1e-9)
