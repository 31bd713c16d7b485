"""The models of examples/Textbook.hb give the figures of R 4.2, with the package that each test names."""

import runpy

import numpy as np
import pytest
from helpers import ROOT, assert_close


@pytest.fixture(scope="module")
def fitted():
    example = runpy.run_path(str(ROOT / "examples" / "textbook.py"))
    return lambda name: getattr(example["models"], name)(*example["arguments"](name))


def flat(fields):
    return np.concatenate([np.ravel(each) for each in fields])


def assert_fit(fit, at, errors, log_likelihood):
    assert_close(flat(fit.at), at, rtol=2e-5)
    assert_close(flat(fit.stdErr), errors, rtol=1e-4)
    assert_close(fit.logLikelihood, log_likelihood, rtol=1e-6)


def test_ordinal_as_polr_of_mass(fitted):
    at = [-1.288819, -0.7224254, 0.2061636, -0.5186647, 0.57235, -0.360284, -1.572888, -0.3860449]
    errors = [0.1271561, 0.1242705, 0.1380364, 0.133427, 0.119238, 0.0955358, 0.1256985, 0.1198887]
    assert_fit(fitted("ordinal"), at, errors, -1739.575)


def test_zero_inflated_as_zeroinfl_of_pscl(fitted):
    at = [0.404004, -0.2119065, 0.1394619, -0.1676241, 0.001962818, 0.02439295, -0.8066696, -0.6095121, 0.3668177]
    errors = [0.1417158, 0.07192231, 0.08119253, 0.05245735, 0.03558648, 0.003517955, 0.3531804, 0.2458018, 0.05239314]
    assert_fit(fitted("zeroInflated"), at, errors, -1553.271)


def test_tobit_as_survreg_of_survival(fitted):
    at, errors = [15.14487, -0.1290593, -0.04554166, 5.57254], [16.07945, 0.2185836, 0.05825412, 1.729286]
    assert_fit(fitted("tobit"), at, errors, -28.94013)


def test_multi_state_as_msm(fitted):
    fit, stay = fitted("multiState")
    rates = [0.1278764, 0.04248364, 0.2251011, 0.3425687, 0.04030093, 0.1306238, 0.3064204]
    errors = [0.009022899, 0.004763404, 0.03392152, 0.03957872, 0.02605188, 0.03308089, 0.03938428]
    assert_close([fit.at[fit.at > 0], fit.stdErr[fit.at > 0]], [rates, errors], rtol=1e-4)
    assert_close(fit.aic, 2 * 1984.415 + 14, rtol=1e-6)
    assert_close([stay.at, stay.stdErr], [[5.869921, 1.644816, 2.288098], [0.3308209, 0.1288173, 0.2743751]], rtol=1e-4)


def test_predator_and_prey_as_optim_over_desolve(fitted):
    at = [0.5400169, 0.02715629, 0.7965944, 0.02370188, 34.59917, 5.843752, 0.2183808, 0.2200844]
    errors = [0.05485679, 0.003571557, 0.07794026, 0.003048245, 2.596128, 0.4492946, 0.03381383, 0.03407737]
    assert_fit(fitted("predatorPrey"), at, errors, -122.926)


def test_clusters_as_mclust(fitted):
    fit = fitted("clusters")
    assert_close(flat(fit.at[:2]), [0.3558729, 0.6441271, 2.036388, 54.47852, 4.289662, 79.96812], rtol=1e-5)
    assert_close(fit.at.Σ[:, 0], [[0.06916768, 0.4351677], [0.1699684, 0.9406092]], rtol=1e-5)
    assert_close(fit.aic, 2 * 1130.264 + 22, rtol=1e-6)


def test_growth_as_gls_of_nlme(fitted):
    fit = fitted("growth")
    assert_close(flat(fit.at[:2]), [17.42537, 15.8423, 0.4763648, 0.826803], rtol=1e-5)
    assert_close(fit.at.Σ[0], [5.119169, 2.440909, 3.610504, 2.522237], rtol=1e-4)
    assert_close(fit.logLikelihood, -209.7385, rtol=1e-6)
    assert "slope[female]" in str(fit) and "Σ[age8,age10]" in str(fit)


def test_kinetics_as_the_profile_of_nls(fitted):
    """R's profile is cut where n · ln(1 + τ² / (n − 4)) is the χ² quantile."""
    fit = fitted("kinetics")
    assert_close(flat(fit.at[:2]), [212.6837, 160.28, 0.06412128, 0.04770819], rtol=1e-5)
    assert_close(flat(fit.lower[:2]), [200.3906, 147.4002, 0.05013555, 0.03314848], rtol=1e-5)
    assert_close(flat(fit.upper[:2]), [225.7453, 174.3967, 0.08114133, 0.06684961], rtol=1e-5)


def test_extremes_as_fgev_of_evd(fitted):
    fit, century = fitted("extremes")
    assert_fit(fit, [3.87475, 0.198044, -0.05010953], [0.02793218, 0.02024924, 0.09825552], 4.339058)
    assert_close(century[:2], [4.688404, 0.1588204], rtol=1e-5)


def test_repeated_counts_as_glm_with_sandwich(fitted):
    at, errors = [-4.074332, -0.01685394, 1.224222, 0.5788243], [1.114545, 0.1904507, 0.1536866, 0.2821626]
    assert_fit(fitted("repeatedCounts"), at, errors, -860.3351)
