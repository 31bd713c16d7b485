"""Derivatives of Prelude.Kalman, against differences of one joint Gaussian that is worked out to 120 digits."""

import numpy as np
import pytest
from helpers import assert_close, dataset, loop_names
from kalman_reference import joint_gaussian, random_model, recursions

import hilbert

# The model is `base` + p[0]·a + p[1]·b, so that one compiled program serves every case.
model = hilbert.loads(
    """
    open Prelude.Kalman
    open Prelude.Workings.CovarianceFilter
    open Prelude.Workings.StateSpace
    def quickScore(zs, F, H, Q, R, x0, P0) ≔ covarianceScore(zs, stateSpace(rows(zs), F, H, Q, R, x0), P0)
    def run(pass, p, zs, base, a, b) ≔
      let at(part) ≔ part(base) + p[0] · part(a) + p[1] · part(b)
      in pass(zs, at(m ↦ m.F), at(m ↦ m.H), at(m ↦ m.Q), at(m ↦ m.R), at(m ↦ m.x0), at(m ↦ m.P0))
    def slope(p, zs, base, a, b) ≔ ∂ run(kalmanFilter, p, zs, base, a, b).logLikelihood / ∂ p
    def bend(p, zs, base, a, b) ≔ ∂ slope(p, zs, base, a, b) / ∂ p
    def smoothed(p, zs, base, a, b) ≔ ∂ run(kalmanSmooth, p, zs, base, a, b) / ∂ p
    def errors(p, zs, base, a, b) ≔ run(kalmanInnovations, p, zs, base, a, b)
    def errorSlopes(p, zs, base, a, b) ≔ ∂ errors(p, zs, base, a, b) / ∂ p
    def spoilt(p, zs, base, a, b) ≔ slope(p, zs, base, a, b)
    def levelSlope(zs) ≔ ∂ fitLocalLevel(zs).q / ∂ zs
    """,
    engine="numpy",
)
NAMES = "F", "H", "Q", "R", "x0", "P0"
TREND = {"F": [[1, 1], [0, 1]], "H": [[1, 0]], "Q": np.zeros((2, 2)), "R": [[1]], "x0": [0, 0], "P0": np.eye(2)}


def directions(base, *changes):
    return [
        {name: np.array(each.get(name, np.zeros_like(base[name])), float) for name in NAMES}
        for each in (base, *changes)
    ]


def arguments(p, base, a, b):
    """The reference takes a diffuse start as a very vague one."""
    return [np.minimum(base[name] + p[0] * a[name] + p[1] * b[name], 1e30) for name in NAMES]


def differences(f, step=2.0**-17):
    return lambda p: np.stack([(f(p + move) - f(p - move)) / step / 2 for move in np.eye(2) * step], -1)


def assert_slope_and_bend(zs, parts, reference=joint_gaussian):
    def score(p):
        return reference(zs, *arguments(p, *parts))[0].logLikelihood

    assert_close(model.slope([0, 0], zs, *parts), differences(score)(np.zeros(2)), 1e-5, 1e-7)
    assert_close(model.bend([0, 0], zs, *parts), differences(differences(score, 2.0**-14), 2.0**-14)(0), 1e-3, 1e-4)


@pytest.mark.parametrize("start", [1, 1e16, np.inf])
def test_at_a_variance_of_zero_with_gaps(start):
    zs = [np.nan, 1, 2.5, np.nan, 2.7, 4.4, 5]
    acceleration, damping = {"Q": [[0.25, 0.5], [0.5, 1]]}, {"F": [[0, 0], [0, -1]], "R": [[1]]}
    assert_slope_and_bend(zs, directions(TREND | {"P0": np.diag([start, start])}, acceleration, damping))


def test_at_a_measurement_variance_of_zero():
    base = TREND | {"Q": np.eye(2), "R": [[0]], "P0": np.zeros((2, 2))}
    assert_slope_and_bend([1, 2.5, 2.7, 4.4], directions(base, {"R": [[1]]}, {"P0": np.ones((2, 2))}))


@pytest.mark.parametrize("second", [0.2, 1])
def test_once_the_gain_has_settled(second):
    """The second state has no variance. Unless it decays, the gain settles while its derivative goes on changing."""
    zs = np.random.default_rng(0).normal(size=50)
    zs[35] = np.nan
    base = TREND | {"F": np.diag([0.5, second]), "H": [[1, 1]], "Q": np.diag([1, 0]), "P0": np.diag([1, 0])}
    assert_slope_and_bend(zs, directions(base, {"Q": np.diag([0, 0.01])}, {"F": np.diag([1, 0])}), recursions)


@pytest.mark.parametrize("start", [1, 1e16, np.inf])
def test_several_correlated_sensors(start):
    rng = np.random.default_rng(0)
    zs, F, H, root = (rng.normal(size=shape) for shape in ((5, 3), (5, 2, 2), (3, 2), (3, 3)))
    zs[0, 1:] = zs[3, 0] = np.nan
    base = TREND | {"F": F, "H": H, "Q": np.ones((2, 2)), "R": root @ root.T, "P0": np.diag([start, start])}
    assert_slope_and_bend(zs, directions(base, {"F": F[::-1], "R": np.ones((3, 3))}, {"H": H[::-1], "x0": [1, 2]}))


def test_smoothed_states_from_a_diffuse_start_with_a_state_that_is_known():
    zs, base = [np.nan, 1, 2.5, 2.7], TREND | {"x0": [0, 1], "P0": np.diag([np.inf, 0])}
    parts = directions(base, {"Q": np.diag([1, 0])}, {"F": [[0, 1], [0, 0]]})
    for k, found in enumerate(model.smoothed([0, 0], zs, *parts)[:2]):
        exact = differences(lambda p, k=k: joint_gaussian(zs, *arguments(p, *parts))[1][k])
        assert_close(found, exact(np.zeros(2)), 1e-5, 1e-6)


@pytest.mark.parametrize("start", [1, 1e12])
def test_smoothed_states_and_innovations(start):
    zs = [1, 2.5, np.nan, 2.7, 4.4]
    parts = directions(TREND | {"P0": start * np.eye(2)}, {"Q": np.diag([0, 1])}, {"H": [[1, 1]]})
    for k, found in enumerate(model.smoothed([0, 0], zs, *parts)):
        exact = differences(lambda p, k=k: np.array(joint_gaussian(zs, *arguments(p, *parts))[1][k]))
        assert_close(found, exact(np.zeros(2)), 1e-5, 1e-6)
    for k, found in enumerate(model.errorSlopes([1, 0], zs, *parts)):
        assert_close(
            found[3:], differences(lambda p, k=k: model.errors(p, zs, *parts)[k][3:])(np.eye(2)[0]), 1e-5, 1e-6
        )


def test_a_derivative_that_rounding_would_spoil_is_nan():
    parts = directions(TREND | {"F": [[1.2, 1], [0, 1.2]], "Q": np.eye(2)}, {"R": [[1]]}, {})
    assert np.isnan(model.spoilt([0, 0], np.r_[1, 2, np.full(250, np.nan), 3, 2, 4], *parts)[0])


def test_a_slope_of_the_likelihood_needs_no_factors():
    assert "_follow" not in loop_names(model.slope, [0, 0], [1, 2], *directions(TREND, {}, {}))
    assert "_follow" in loop_names(model.errorSlopes, [0, 0], [1, 2], *directions(TREND, {}, {}))


@pytest.mark.parametrize("start", ["known", "vague", "diffuse"])
def test_the_quick_score_is_right_or_nan(start):
    """Noises are singular in half of these models, and units far apart in half."""
    served = 0
    for seed in range(40):
        rng = np.random.default_rng([seed, 9])
        *rest, P0 = random_model(rng, start == "vague", seed % 4 > 1, seed % 2)
        P0 = np.where(np.diag(rng.random(len(P0)) < 0.7 * (start == "diffuse")), np.inf, P0)
        if not np.isnan(found := model.quickScore(*rest, P0)):
            served += 1
            assert_close(found, model.kalmanFilter(*rest, P0).logLikelihood, 1e-10, 1e-10)
    assert served > 25


@pytest.mark.parametrize(
    ("zs", "change"),
    [
        ([1, 2, 3, 4], {"x0": [1e12, 0], "P0": np.diag([np.inf, np.inf])}),
        ([1, 2, *[np.nan] * 150, 3, 2, 4], {"F": [[1.2, 1], [0, 1.2]], "Q": np.eye(2)}),
        ([1, 2, 3, 4], {"P0": 1e40 * np.eye(2), "H": [[0.3, 0.7]]}),
        ([1, 2, 3, 4], {"R": [[0]]}),
        ([1, 2, 3, 4], {"P0": 1e14 * np.outer([1, 3], [1, 3]), "F": np.eye(2), "H": [[0.3, -0.1]]}),
    ],
)
def test_the_quick_score_knows_when_it_has_lost_digits(zs, change):
    assert np.isnan(model.quickScore(zs, **TREND | change))


@pytest.mark.parametrize(
    ("zs", "change"),
    [
        ([*[np.nan] * 125, 1, 2], {"F": 0.1 * np.eye(2), "P0": 1e260 * np.eye(2)}),
        ([1, 3, 2, 5], {"F": [[0.5]], "H": [[1]], "Q": [[1]], "R": [[0]], "x0": [0], "P0": [[4]]}),
    ],
)
def test_the_quick_score_of_a_start_that_is_forgotten(zs, change):
    expected = recursions(zs, **TREND | change)[0].logLikelihood
    assert_close(model.quickScore(zs, **TREND | change), expected, 1e-10)


def test_a_fitted_variance_moves_with_the_data():
    flow, move = dataset("nile")["flow"][:40], np.eye(40)[27]
    expected = (model.fitLocalLevel(flow + move).q - model.fitLocalLevel(flow - move).q) / 2
    assert_close(model.levelSlope(flow)[27], expected, rtol=1e-3)
