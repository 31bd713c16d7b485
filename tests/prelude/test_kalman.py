import runpy
from fractions import Fraction

import numpy as np
import pytest
from helpers import ROOT, assert_close, dataset, refusal
from kalman_reference import joint_gaussian, random_model, recursions

import hilbert

ONE, I2 = np.eye(1), np.eye(2)
TREND, POSITION = np.array([[1.0, 1], [0, 1]]), np.eye(1, 2)
QUICK = hilbert.loads(
    """open Prelude.Workings.CovarianceSmoother open Prelude.Workings.StateSpace
    def smoother(zs, F, H, Q, R, x0, P0) ≔ covarianceSmoother(zs, stateSpace(rows(zs), F, H, Q, R, x0), P0)""",
    engine="numpy",
)


@pytest.fixture
def kalman(load):
    return load("Prelude.Kalman")


@pytest.fixture(scope="module")
def uncompiled():
    """For tests that go through many shapes, each of which would be compiled."""
    return hilbert.load("Prelude.Kalman", engine="numpy")


def assert_exact(kalman, *model, unit=1.0, tolerance=1e-9, reference=joint_gaussian):
    """Errors are measured in standard deviations, plus the state's unit for one that is known exactly."""
    for run, exact in zip((kalman.kalmanFilter, kalman.kalmanSmooth), reference(*model), strict=True):
        found = run(*model)
        scale = np.sqrt(abs(np.einsum("tii->ti", exact.covariances))) + abs(unit)
        assert (abs(found.means - exact.means) <= tolerance * (scale + abs(exact.means))).all()
        assert (abs(found.covariances - exact.covariances) <= tolerance * scale[:, None] * scale[..., None]).all()
        assert (found.covariances == found.covariances.swapaxes(1, 2)).all()
        assert (np.einsum("tii->ti", found.covariances) >= 0).all()
        assert_close(found.logLikelihood, exact.logLikelihood, tolerance, tolerance)


@pytest.mark.parametrize("vague", [False, True])
@pytest.mark.parametrize("singular", [False, True])
@pytest.mark.parametrize("units", [False, True])
def test_random_models_match_one_joint_gaussian(uncompiled, vague, singular, units):
    for seed in range(25):
        model = random_model(np.random.default_rng([seed, units]), vague, singular, units)
        try:
            assert_exact(uncompiled, *model, unit=model[5], tolerance=1e-7 if vague else 1e-11)
        except ZeroDivisionError as known:
            assert f"singular at step {known}" in refusal(uncompiled.kalmanFilter, *model)


@pytest.mark.parametrize("start", ["known", "vague", "diffuse"])
def test_the_quick_smoother_is_right_where_it_says_so(uncompiled, start):
    """Noises are singular in half of these models, and units far apart in a third."""
    served = 0
    for seed in range(30):
        rng = np.random.default_rng([seed, 5])
        *model, P0 = random_model(rng, start == "vague", seed % 2, seed % 3 == 0)
        P0 = np.where(np.diag(rng.random(len(P0)) < 0.7 * (start == "diffuse")), np.inf, P0)
        if (found := QUICK.smoother(*model, P0)).isSound:
            served += 1
            exact = uncompiled.kalmanDiagnostics(*model, P0)
            scale = np.sqrt(np.einsum("tii->ti", exact.state.covariances))
            assert (abs(found.state.means - exact.state.means) <= 1e-10 * (scale + abs(exact.state.means))).all()
            assert (
                abs(found.state.covariances - exact.state.covariances) <= 1e-10 * scale[:, None] * scale[..., None]
            ).all()
            assert_close(found.logLikelihood, exact.logLikelihood, 1e-10, 1e-10)
    assert served >= 10


@pytest.mark.parametrize("start", [10, 1e7, np.inf])
def test_a_seasonal_model_is_smoothed_in_covariance_form(uncompiled, start):
    F, zs = np.eye(4, k=-1), np.random.default_rng(0).normal(size=(16, 1)).cumsum(axis=0)
    F[:2] = [1, 0, 0, 0], [0, -1, -1, -1]
    model = zs, F, [[1, 1, 0, 0]], np.diag([0.1, 0.01, 0, 0]), ONE, np.zeros(4), np.diag([start] * 4)
    assert np.array_equal(uncompiled.kalmanSmooth(*model).covariances, QUICK.smoother(*model).state.covariances)


@pytest.mark.parametrize(("unit", "vague"), [(1, 1e16), (1e-7, 1e16), (1e5, 1e16), (1, 1e100)])
def test_a_vague_start_before_a_gap(kalman, unit, vague):
    zs = np.array([np.nan, np.nan, 1, np.nan, 2.7, 4.4, 5, np.nan]) * unit
    model = TREND, POSITION, np.diag([0, 0.1]) * unit**2, ONE * unit**2, [0, 0], vague * I2
    if vague > 1e16:  # beyond the reference's digits, but no different
        assert_close(kalman.kalmanSmooth(zs, *model).means, joint_gaussian(zs, *model[:-1], 1e16 * I2)[1].means)
    else:
        assert_exact(kalman, zs, *model, unit=unit)


GROWING = [[[1.2]], 1.2 * TREND, [[0.9, 0.4], [0.7, 0.8]], [[1, -0.7], [0.7, 1]], 1.2 * np.eye(3) + np.eye(3, k=1)]


@pytest.mark.parametrize("F", GROWING)
def test_a_long_gap_in_a_growing_series(uncompiled, F):
    """Means pass 1e19 in the gap, and the measurements after it are near 3."""
    k, zs = len(F), np.r_[1, 1.2, np.full(250, np.nan), 3, 2.5, 4, 1]
    model = zs, F, 3 * np.eye(1, k), np.eye(k), ONE, np.zeros(k), np.eye(k)
    assert_exact(uncompiled, *model, reference=recursions)


def first_known_step(F, H, P, steps):
    """In fractions, the first step with a measurement of no variance, for a model without noise."""
    for t in range(steps):
        P = F @ P @ F.T
        for h in H:
            if h @ P @ h == 0:
                return t
            P = P - np.outer(P @ h, P @ h) / (h @ P @ h)


def test_a_measurement_that_is_known_in_advance_is_refused_whatever_the_rounding(uncompiled):
    """The entries are tenths, so some of these matrices are singular on paper, and only nearly so as floats."""
    for seed in range(300):
        rng = np.random.default_rng(seed)
        k, m = rng.integers(2, 6), rng.integers(1, 3)
        a, b, H, root = (
            rng.integers(-20, 21, shape).astype(object) * Fraction(1, 10)
            for shape in ((k, k - seed % 2), (k - seed % 2, k), (m, k), (k, k - (seed % 3 == 0)))
        )
        F, P0 = a @ b, root @ root.T
        model = F.astype(float), H.astype(float), np.zeros((k, k)), np.zeros((m, m)), np.zeros(k), P0.astype(float)
        message = refusal(uncompiled.kalmanFilter, np.ones((k + 1, m)), *model)
        assert f"singular at step {first_known_step(F, H, P0, k + 1)}" in message, seed


def test_a_vague_mean_leaves_no_trace(kalman):
    assert_close(kalman.kalmanStep(3, ONE, [[3]], ONE, ONE, [1e20], [[1e40]]).mean, [1])
    assert_close(kalman.kalmanFilter([1e20] * 9 + [3], ONE, ONE, [[1e40]], ONE, [0], ONE).means[-1], [3])
    halves = (
        [[0.85, 0.35], [0.35, 0.85]],
        [[1, -1]],
        I2,
        ONE,
    )  # the sum grows, and the difference, which is seen, decays
    ahead = kalman.kalmanForecast(250, *halves, [3, 1], I2)
    assert_close(ahead.means[:, 0], 2 * 0.5 ** np.arange(1, 251), atol=1e-6)
    assert_close(ahead.covariances[-1], [[1 + 8 / 3]])


def test_a_stream_refuses_a_matrix_that_has_rounded_away_what_was_known(uncompiled):
    model = I2, [[1, 1]], I2, ONE
    x, P, _ = uncompiled.kalmanStep(1, *model, [0, 0], 1e16 * I2)
    assert "P is too vague" in refusal(uncompiled.kalmanStep, 2, *model, x, P)


@pytest.mark.parametrize("singular", [False, True])
def test_a_diffuse_start_is_the_limit_of_vague_ones(uncompiled, singular):
    for seed in range(40):
        rng = np.random.default_rng([seed, 2])
        *model, P0 = random_model(rng, singular=singular)
        marks = np.diag(rng.random(len(P0)) < 0.7)
        try:
            vague, vaguer = (joint_gaussian(*model, np.where(marks, κ, P0)) for κ in (1e30, 1e32))
        except ZeroDivisionError:
            continue
        measured = round((vague[0].logLikelihood - vaguer[0].logLikelihood) / np.log(10))
        for run, exact in zip((uncompiled.kalmanFilter, uncompiled.kalmanSmooth), vague, strict=True):
            found, known = run(*model, np.where(marks, np.inf, P0)), np.einsum("tii->ti", exact.covariances) < 1e15
            pairs = known[:, None] & known[..., None]
            assert (np.isfinite(np.einsum("tii->ti", found.covariances)) == known).all()
            assert_close(found.means[known], exact.means[known], 1e-7, 1e-7)
            assert_close(found.covariances[pairs], exact.covariances[pairs], 1e-7, 1e-7)
            assert_close(found.logLikelihood, exact.logLikelihood + measured * np.log(2 * np.pi * 1e30) / 2, atol=1e-8)


def test_a_diffuse_trend_on_the_nile(kalman):
    flow, model = dataset("nile")["flow"], (TREND, POSITION, np.diag([1000, 10]), [[15000]])
    x, P = [0, 0], np.diag([np.inf, np.inf])
    found = kalman.kalmanFilter(flow, *model, x, P)
    assert_close(found.logLikelihood, -631.582326, 1e-8)
    for t in range(3):
        x, P, _ = kalman.kalmanStep(flow[t], *model, x, P)
    assert_close([x, *P], [found.means[2], *found.covariances[2]])


def test_innovations_are_the_errors_of_the_forecasts(kalman):
    zs = np.array([[1, 2], [np.nan, 1], [np.nan, np.nan], [4, 3]])
    model = F, H, Q, R = TREND, np.array([[1, 0], [1, 1]]), np.ones((2, 2)), np.array([[1, 0.6], [0.6, 2]])
    exact, _ = joint_gaussian(zs, *model, [1, 0], I2)
    errors, covariances, standardised = kalman.kalmanInnovations(zs, *model, [1, 0], I2)
    assert_close(errors[1:], zs[1:] - exact.means[:-1] @ (H @ F).T)
    assert_close(covariances[1:], H @ (F @ exact.covariances[:-1] @ F.T + Q) @ H.T + R)
    assert_close(standardised[3], np.linalg.solve(np.linalg.cholesky(covariances[3]), errors[3]))
    assert_close(standardised[1], errors[1] / np.sqrt(covariances[1, 1, 1]))
    diffuse = kalman.kalmanInnovations([1, 3], ONE, ONE, ONE, ONE, [0], [[np.inf]])
    assert_close([diffuse.standardised[:, 0], diffuse.covariances[:, 0, 0]], [[np.nan, 2 / 3**0.5], [np.inf, 3]])


def test_a_state_that_is_never_identified_does_not_spoil_the_others(uncompiled):
    level_bias_slope = [[1, 0, 1], [0, 1, 0], [0, 0, 1]], [[1, 0.3, 0]], np.diag([0.1, 0, 0.01])
    model = [1, 2.5, 2.7, 4.4, 5], *level_bias_slope, ONE, np.zeros(3), 1e16 * np.eye(3)
    assert_exact(uncompiled, *model, tolerance=1e-7)
    found, (_, exact) = uncompiled.kalmanSmooth(*model), joint_gaussian(*model)
    assert_close(found.means @ [[1, 0], [0.3, 0], [0, 1]], exact.means @ [[1, 0], [0.3, 0], [0, 1]])
    assert_close(found.covariances[:, 2, 2], exact.covariances[:, 2, 2])


def test_a_moving_average_whose_state_becomes_known(kalman):
    """The Rauch–Tung–Striebel gain here is 4, and multiplies rounding by that at every step."""
    zs = np.random.default_rng(0).normal(size=40)
    assert_exact(kalman, zs, [[0, 1], [0, 0]], POSITION, np.outer([1, 0.25], [1, 0.25]), 0 * ONE, [0, 0], I2)


def test_a_variance_that_decays_past_underflow(kalman):
    zs = np.random.default_rng(0).normal(size=700)
    found = kalman.kalmanSmooth(zs, np.diag([0.5, 1]), [[1, 1]], 0 * I2, ONE, [0, 0], I2)
    design = np.c_[0.5 ** np.arange(1, 701), np.ones(700)]
    covariance = np.linalg.inv(design.T @ design + I2)
    assert_close(found.means, design * (covariance @ design.T @ zs))
    assert_close(found.covariances, design[:, None] * design[..., None] * covariance)


def test_settled_gains_give_what_fresh_ones_do(kalman):
    zs = np.random.default_rng(1).normal(size=(500, 2))
    zs[150] = zs[250:400, 1] = np.nan
    rest = [[1, 0], [1, 1]], I2, [[1, 0.6], [0.6, 2]], [0, 0], 1e16 * I2
    constant, changing = (kalman.kalmanSmooth(zs, F, *rest) for F in (TREND, np.tile(TREND, (500, 1, 1))))
    for found, expected in zip(constant, changing, strict=True):
        assert_close(found, expected, rtol=1e-11)


def test_steps_and_forecasts_continue_the_filter(kalman):
    zs = np.array([[1, 2], [np.nan, 1], [np.nan, np.nan], [4, 3]])
    model = _, H, _, R = TREND, np.array([[1, 0], [1, 1]]), np.ones((2, 2)), np.array([[1, 0.6], [0.6, 2]])
    exact, _ = joint_gaussian(np.r_[zs, np.full((3, 2), np.nan)], *model, [1, 0], I2)
    x, P, score = [1, 0], I2, 0
    for t, z in enumerate(zs):
        x, P, added = kalman.kalmanStep(z, *model, x, P)
        score += added
        assert_close(x, exact.means[t])
        assert_close(P, exact.covariances[t])
    assert_close(score, exact.logLikelihood)
    ahead = kalman.kalmanForecast(3, *model, x, P)
    assert_close(ahead.means, exact.means[4:] @ H.T)
    assert_close(ahead.covariances, H @ exact.covariances[4:] @ H.T + R)


def test_a_forecast_under_changing_matrices(uncompiled):
    ahead = uncompiled.kalmanForecast(2, [[[2]], [[3]]], ONE, ONE, [[[0]], [[5]]], [1], ONE)
    assert_close(ahead.means, [[2], [6]])
    assert_close(ahead.covariances, [[[5]], [[51]]])


def test_a_singular_covariance_in_single_precision_is_accepted():
    factors, rng = hilbert.load("Prelude.Factors", engine="numpy"), np.random.default_rng(0)
    for _ in range(100):
        root = (rng.normal(size=(6, rng.integers(1, 5))) * 10.0 ** rng.integers(-4, 4, (6, 1))).astype(np.float32)
        found, scale = factors.factorCovariance(factors.covarianceFactor(root @ root.T)), np.linalg.norm(root, axis=1)
        assert (abs(found - root @ root.T) < 2e-6 * np.outer(scale, scale)).all()


def test_no_steps(uncompiled):
    found = uncompiled.kalmanSmooth([], TREND, POSITION, I2, ONE, [0, 0], I2)
    assert (found.means.shape, found.covariances.shape, found.logLikelihood) == ((0, 2), (0, 2, 2), 0)
    assert uncompiled.kalmanForecast(0, TREND, POSITION, I2, ONE, [0, 0], I2).means.shape == (0, 1)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"Q": [0.1, 0.2]}, ["Q is a vector"]),
        ({"R": 1}, ["R is a scalar"]),
        ({"F": np.eye(3)}, ["F is a 3×3"]),
        ({"H": np.ones((2, 3))}, ["H is a 2×3"]),
        ({"P0": ONE}, ["P0 is a 1×1"]),
        ({"zs": [1, 2, 3]}, ["zs", "H"]),
        ({"R": [I2] * 2}, ["R needs", "3 steps", "has 2"]),
        ({"Q": [[1, 0.5], [0, 1]]}, ["symmetric", "row 0, column 1", "Q is 0.5"]),
        ({"R": np.diag([1, -1e-20])}, ["negative", "row 1, column 1", "R is"]),
        ({"P0": [[1e-20, 2], [2, 1e20]]}, ["semidefinite", "P0 is"]),
        ({"Q": [I2, [[1, 2], [2, 1]], I2]}, ["semidefinite", "position [1, ", "Q is"]),
        ({"P0": np.full((2, 2), np.inf)}, ["finite", "P0 is"]),
        ({"Q": np.diag([np.inf, 1])}, ["finite", "Q is"]),
        ({"F": [[1, np.nan], [0, 1]]}, ["row 0, column 1", "F is NaN"]),
        ({"x0": [0, np.nan]}, ["x0 is NaN"]),
        ({"zs": [[1, 2], [3, np.inf]]}, ["infinite", "row 1, column 1"]),
        ({"Q": 0 * I2, "R": 0 * I2}, ["singular at step 1"]),
        ({"H": [[0.1, 0.7], [0.3, 2.1]], "R": [[0.1, 0.3], [0.3, 0.9]]}, ["singular at step 0"]),
        ({"F": 1e100 * I2, "zs": np.full((3, 2), np.nan)}, ["overflows at step 1"]),
    ],
)
def test_refusals(uncompiled, change, words):
    model = {"zs": np.ones((3, 2)), "F": I2, "H": I2, "Q": I2, "R": I2, "x0": [0, 0], "P0": I2}
    message = refusal(uncompiled.kalmanSmooth, **model | change)
    assert all(word in message for word in words), message


def test_refusals_of_the_other_definitions(uncompiled):
    assert "P is -1" in refusal(uncompiled.kalmanStep, 1, ONE, ONE, ONE, ONE, [0], -ONE)
    assert "z, a vector of length 2" in refusal(uncompiled.kalmanStep, [1, 2], ONE, ONE, ONE, ONE, [0], ONE)
    assert "steps must be" in refusal(uncompiled.kalmanForecast, 2.5, ONE, ONE, ONE, ONE, [0], ONE)
    assert "at least 3" in refusal(uncompiled.fitLocalLevel, [1, np.nan, 2])
    assert "empty" in refusal(uncompiled.fitLocalLevel, [])
    assert "constant" in refusal(uncompiled.fitLocalLevel, [4, 4, np.nan, 4])


def difference_scores(zs, q, r):
    """The differences between measurements are Gaussian, whatever the start."""
    times = np.flatnonzero(~np.isnan(zs))
    steps, n = np.diff(zs[times]), len(times) - 1
    noise = 2 * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1)
    covariance = np.multiply.outer(q, np.diag(np.diff(times))) + np.multiply.outer(r, noise)
    return -(np.linalg.solve(covariance, steps) @ steps + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2


@pytest.mark.parametrize(("unit", "origin"), [(1, 0), (1e-12, 0), (1e12, 0), (1, 1e12)])
def test_the_nile_has_durbin_and_koopmans_variances(kalman, unit, origin):
    fit = kalman.fitLocalLevel(dataset("nile")["flow"] * unit + origin)
    assert_close([fit.r / unit**2, fit.q / unit**2], [15099, 1469.1], rtol=1e-4)


def test_the_local_level_fit_is_the_highest_peak():
    fit_level, shares = hilbert.load("Prelude.Kalman").fitLocalLevel, np.linspace(0, 1, 41)[:, None] ** 3
    for seed in range(40):
        rng = np.random.default_rng(seed)
        zs = rng.normal(size=14).cumsum() * rng.random() + rng.normal(size=14)
        zs[rng.integers(14, size=3)] = np.nan
        fit, scales = fit_level(zs), np.geomspace(0.1, 10, 60)
        assert_close(fit.logLikelihood, difference_scores(zs, fit.q, fit.r))
        assert fit.logLikelihood >= difference_scores(zs, shares * scales, (1 - shares) * scales).max()
        _, exact = joint_gaussian(zs, ONE, ONE, [[fit.q]], [[fit.r]], [0], [[1e20]])
        assert_close([fit.level, fit.variance], [exact.means[:, 0], exact.covariances[:, 0, 0]])


def test_local_level_fits_on_the_boundary_are_exact(kalman):
    zigzag, ramp = np.array([1.0, 3] * 5), np.arange(10.0)
    noise, walk = kalman.fitLocalLevel(zigzag), kalman.fitLocalLevel(ramp)
    assert noise.q == walk.r == 0
    assert_close([noise.r, walk.q], [zigzag.var(ddof=1), 1])
    assert_close([noise.level, walk.level], [np.full(10, 2), ramp])


def test_the_nile_example(capsys):
    runpy.run_path(str(ROOT / "examples" / "nile.py"))
    printed = capsys.readouterr().out
    assert "15099" in printed and "fastest into 1899" in printed


def test_the_tracking_example_is_accurate_and_knows_it():
    example = runpy.run_path(str(ROOT / "examples" / "tracking.py"))
    assert example["miss"].std() < example["NOISE"] / 3
    assert_close((example["miss"] / example["track"].stdErr).std(), 1, rtol=0.1)


@pytest.mark.parametrize("unit", [1, 1e-8])
def test_many_states_of_which_few_have_noise(kalman, unit):
    """A seasonal pattern, which is factored by rotations. Only the level has the given unit."""
    rng, k = np.random.default_rng(0), 11
    F, H, scale = np.eye(k, k=-1), np.eye(1, k) / unit + np.eye(1, k, 1), np.r_[unit, np.ones(k - 1)]
    F[:2] = np.eye(k)[0], np.r_[0, -np.ones(k - 1)]
    zs = np.where(np.arange(14) == 3, np.nan, rng.normal(size=14))
    model = zs, F, H, np.diag(np.r_[0.3, 0.1, np.zeros(k - 2)] * scale**2), ONE, np.zeros(k), np.diag(scale**2)
    assert_exact(kalman, *model, unit=scale, tolerance=1e-11, reference=recursions)


def test_a_wide_factor_keeps_its_covariance_and_its_rank(load):
    rng = np.random.default_rng(0)
    loadings = rng.normal(size=(40, 24)) * (rng.random((40, 24)) < 0.3) * 10.0 ** rng.integers(-9, 9, 24)
    loadings[:, 7], loadings[:, 9], weights = 0.3 * loadings[:, 2], 0, rng.random(40) * (rng.random(40) < 0.9)
    found, exact = load("Prelude.Factors").triangularFactor(loadings, weights), loadings.T * weights @ loadings
    scale = np.sqrt(np.diag(exact))
    assert (abs(found.loadings.T * found.weights @ found.loadings - exact) <= 1e-14 * np.outer(scale, scale)).all()
    assert list(np.flatnonzero(found.weights == 0)) == [7, 9] and not np.tril(found.loadings, -1).any()


def test_draws_of_the_states_have_the_smoothed_moments_and_obey_the_model():
    """A level with a fixed slope, seen with gaps. Its starts are vague, and diffuse."""
    source = """open Prelude.Kalman
        fn draws(zs, F, H, Q, R, x0, P0) ↦ [kalmanDraw(zs, F, H, Q, R, x0, P0, seed) for seed in range(4000)]"""
    draws, smooth = hilbert.loads(source).draws, hilbert.load("Prelude.Kalman", engine="numpy").kalmanSmooth
    zs = np.random.default_rng(0).normal(size=30).cumsum()
    zs[[0, 5, 6, 29]] = np.nan
    for start in 1e30, np.inf:
        model = zs, [[1, 1], [0, 1]], [[1, 0]], np.diag([0.5, 0]), [[1]], [0, 0], np.diag([start, start])
        paths, right = draws(*model), smooth(*model)
        spread = np.sqrt(np.einsum("tii->ti", right.covariances))
        assert_close((paths.mean(axis=0) - right.means) / spread, np.zeros((30, 2)), atol=0.06)
        assert_close(paths.std(axis=0), spread, rtol=0.05)
        assert np.ptp(paths[:, :, 1], axis=1).max() < 1e-9
        # Across a gap, the level is a Brownian bridge.
        assert_close(np.var(paths[:, 5, 0] - (paths[:, 4, 0] + paths[:, 6, 0]) / 2), 0.25, rtol=0.08)
    assert "cannot be drawn" in refusal(draws, zs * np.nan, *model[1:])
