import numpy as np
import plotly.graph_objects as go
import pytest

from hearts import draw, rhythm, save
from uqcore.plots import recording, referral, simplex
from uqcore.triage.heldout import HeldOut


def test_the_rest_is_summed_into_the_third_corner():
    assert simplex.three_corners(np.array([1.0, 2, 3, 4, 5]), 3, 0).tolist() == [4, 1, 10]


@pytest.mark.parametrize("alpha", [(0.2, 0.3, 0.1), (1.5, 1, 1), (5000, 0.4, 2), (3000, 3000, 3000), (9, 3, 0)])
def test_the_simplex_shows_a_spread_cloud_at_any_scale(alpha):
    traces = go.Figure(simplex.simplex(np.array(alpha, float), ["a", "<b>", "c"])).data
    dots = traces[-2]
    assert len(dots.x) > 200 and max(np.ptp(dots.x), np.ptp(dots.y)) > 0.25


def test_the_figures_are_valid_plotly_and_mark_what_they_should(ecg, tmp_path):
    result = ecg.assess(save(tmp_path / "ecg.csv", draw(rhythm(early={8: "V"}))))
    marks = go.Figure(recording.tracing(result.case.parts["signal"], result.segments, ecg.card, 0, 30, 8)).data[-1]
    assert (marks.text[8], marks.marker.symbol[8], marks.marker.symbol[7]) == ("V", "triangle-up", "circle")
    assert len(go.Figure(recording.overview(result.units, ecg.card, 0)).data[0].x) == 1

    held = HeldOut.of(ecg.heldout, ecg.policy, "test")
    point = go.Figure(referral.accuracy_coverage(held.curve, ecg.policy.tau, 0.95)).data[1]
    assert point.x[0] == pytest.approx((held.units["verdict"] == "accept").mean(), abs=0.005)
    values = np.linspace(1, 2, 50)
    assert go.Figure(referral.histogram({"right": (values, values < 1.5)}, "x", tau=1.5)).data[2].x == (1.5, 1.5)
