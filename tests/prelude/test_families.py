"""The families of Prelude.Distributions, beside mpmath and SciPy."""

import functools
import tracemalloc

import mpmath as mp
import numpy as np
import pytest
from distribution_reference import FAMILIES, exact
from helpers import assert_close, loops_of, refusal
from scipy import special, stats

import hilbert

INF, NAN = np.inf, np.nan
OPEN = "open Prelude.Distributions open Prelude.Calculus\n"


@functools.cache
def defined(parameters, body, engine="numpy"):
    return hilbert.loads(f"{OPEN} fn f({parameters}) ↦ {body}", engine=engine).f


def value(formula):
    return defined("", formula)()


LOCATED = [(1 + 2 * z, 1, 2) for z in (-1e6, -38, -1, 1e-9, 17.9, 18.1, 1e60)]
# Each point is x and then the parameters a, b and c: in both tails, at the centre, and where a formula changes.
POINTS = {
    **dict.fromkeys(["Normal(a, b)", "Cauchy(a, b)", "Logistic(a, b)", "Laplace(a, b)"], LOCATED),
    "LogNormal(a, b)": [(1e-100, 1, 0.5), (3, 1, 0.5), (1e100, 1, 0.5)],
    "StudentT(c, a, b)": [(-1e60, 1, 2, 0.01), (1, 1, 2, 4), (4.4, 1, 2, 39), (11, 1, 2, 41), (-75, 1, 2, 1e15)],
    "Uniform(a, b)": [(1 + 1e-12, 1, 3), (2.5, 1, 3), (3 - 1e-12, 1, 3)],
    "Exponential(a)": [(1e-140, 2), (4e-5, 2), (6e-5, 2), (1e9, 2)],
    "Weibull(a, b)": [(1e-9, 50, 2), (1, 0.01, 2), (3, 1, 2), (100, 3, 2)],
    "Gamma(a, b)": [(1e-100, 1e-3, 2), (9, 1e-3, 2), (1.9, 3, 2), (900, 3, 2), (990, 2e3, 2), (1.1e6, 1e6, 1)],
    "InverseGamma(a, b)": [(1e-3, 0.5, 2), (1, 3, 2), (1e50, 3, 2), (1e-5, 1e5, 2)],
    "Beta(a, b)": [(1e-90, 1e-3, 0.02), (0.4, 2, 3), (1 - 1e-9, 30, 0.5), (3e-12, 2, 1e12), (0.3, 1e5, 2e5)],
    "VonMises(a, b)": [(3, 0.5, 1e-9), (3, 0.5, 19), (0.6, 0.5, 21), (0.6, 0.5, 1e9)],
    "Poisson(a)": [(0, 1e-100), (0, 900), (9, 8), (300, 1), (9999, 10300), (1e12, 1e12 + 18e6)],
    "Poisson(log ≔ a)": [(3, -800), (3, 1), (1e6, 13.8), (0, 100)],
    "Bernoulli(logit ≔ a)": [(0, -30), (0, 0), (0, 800)],
    "Binomial(a, b)": [(0, 1, 1e-100), (3, 10, 0.3), (49, 50, 1 - 1e-12), (3e5, 1e6, 0.31), (4, 1e15, 1e-15)],
    "Binomial(a, logit ≔ b)": [(3, 10, -800), (3, 10, 0), (49, 50, 30), (3e5, 1e6, -0.8)],
    "NegativeBinomial(a, b)": [(0, 1e-9, 0.7), (3, 2, 1e-13), (1, 9, 2e-4), (200, 2, 0.06), (3, 210, 300),
                               (1e5, 9e4, 0.01)],
    "BetaBinomial(c, a, b)": [(0, 1e-3, 0.01, 5), (4, 2, 3, 5), (1, 1e9, 3e9, 5)],
}  # fmt: skip


@pytest.mark.parametrize("family", FAMILIES)
def test_values_and_two_derivatives_keep_their_digits(family):
    names, _, tails = FAMILIES[family]
    points, methods = np.array(POINTS[family], float), ["logDensity", "logCdf", "logTail"][: 3 if tails else 1]
    arguments = "xabc"[: points.shape[1]]
    found = defined(
        f"{', '.join(arguments)}, weights",
        f"""let u ≔ zeros({len(names)}), given ≔ [{", ".join(names)}], at ≔ [given[i, j] + u[i] for i, j],
                [{", ".join(names)}] ≔ at, d ≔ {family},
                value ≔ weights @ [{", ".join(f"d.{method}(x)" for method in methods)}], slope ≔ ∂ sum(value) / ∂ at
            in {{ value, slope, curvature ≔ ∂ slope / ∂ u }}""",
    )
    # Each variable moves on its own scale. That of a share is its distance from an end, and a dispersion's is not 0.
    varied = [arguments.index(name) for name in names]
    scales = np.where(points == 0, 1, abs(points))
    if column := {"Beta(a, b)": [0], "Binomial(a, b)": [2]}.get(family):
        scales[:, column] = np.minimum(scales, 1 - scales)[:, column]
    if family.startswith("Negative"):
        scales[:, 2] = np.maximum(scales[:, 2], 1 / (1 + points[:, 0] + points[:, 1]))
    expected = [exact(family, point, np.diag(scale)[varied]) for point, scale in zip(points, scales, strict=True)]
    for method, weights in enumerate(np.eye(len(methods))):
        ours = found(*points.T, weights)
        for k, (scale, theirs) in enumerate(zip(scales[:, varied], expected, strict=True)):
            level, slope, curvature = (each[..., method] for each in theirs)
            size = abs(level) + abs(slope).sum() + abs(curvature).sum() + (method == 0) + 1e-290
            assert_close(ours.value[k], level, 1e-11, 1e-14 * size)
            assert_close(ours.slope[:, k] * scale, slope, 1e-10, 1e-12 * size)
            assert_close(ours.curvature[:, k] * np.outer(scale, scale), curvature, 1e-9, 1e-12 * size)


PEERS = {
    "Normal(1, 2)": stats.norm(1, 2),
    "LogNormal(1, 0.5)": stats.lognorm(0.5, 0, np.e),
    "StudentT(0.7, 1, 2)": stats.t(0.7, 1, 2),
    "Cauchy(1, 2)": stats.cauchy(1, 2),
    "Logistic(1, 2)": stats.logistic(1, 2),
    "Laplace(1, 2)": stats.laplace(1, 2),
    "Uniform(1, 3)": stats.uniform(1, 2),
    "Exponential(2)": stats.expon(0, 0.5),
    "Weibull(1.5, 2)": stats.weibull_min(1.5, 0, 2),
    "Gamma(0.3, 2)": stats.gamma(0.3, 0, 0.5),
    "InverseGamma(300, 2)": stats.invgamma(300, 0, 2),
    "Beta(0.4, 5)": stats.beta(0.4, 5),
    "Truncated(Normal(0, 1), −1, 3)": stats.truncnorm(-1, 3),
    "Truncated(Normal(0, 1), most ≔ −40)": stats.truncnorm(-INF, -40),
    "Bernoulli(0.3)": stats.bernoulli(0.3),
    "Binomial(20, logit ≔ 1)": stats.binom(20, special.expit(1)),
    "Binomial(1000, 0.1)": stats.binom(1000, 0.1),
    "Poisson(log ≔ 4)": stats.poisson(np.exp(4)),
    "NegativeBinomial(4, 2)": stats.nbinom(0.5, 1 / 9),
    "BetaBinomial(10, 2, 3)": stats.betabinom(10, 2, 3),
    "Categorical([0.2, 0, 0.5, 0.3])": stats.rv_discrete(values=(range(4), [0.2, 0, 0.5, 0.3]))(),
}


@pytest.mark.parametrize("family", PEERS)
def test_quantiles_draws_and_ends(family):
    peer, p, ends = PEERS[family], np.array([1e-9, 0.013, 0.31, 0.5, 0.62, 0.987, 1 - 1e-9]), [-INF, INF]
    found = defined(
        "p, ends",
        f"""let d ≔ {family} in {{ quantiles ≔ d.quantile(p), draws ≔ d.draw(1, range(2000)),
                                  atEnds ≔ [d.logDensity(ends), d.logCdf(ends), d.logTail(ends)] }}""",
    )([*p, 0, 1], ends)
    assert_close(found.quantiles, [*np.where(p > 0.5, peer.isf(1 - p), peer.ppf(p)), *peer.support()], 1e-8, 1e-15)
    assert_close(found.atEnds, [[-INF, -INF], [-INF, 0], [0, -INF]])
    x = found.quantiles[: len(p)]
    assert_close((found.draws[:, None] <= x).mean(axis=0), peer.cdf(x), atol=0.04)


def test_quantiles_far_into_the_tails_and_their_slopes():
    p, shapes = (each.ravel() for each in np.meshgrid([1e-300, 1e-20, 0.4, 1 - 1e-15], [0.01, 1, 50, 1e9]))
    found = defined(
        "p, a", "let x ≔ Gamma(a, 1).quantile(p) in { x, slope ≔ ∂ sum(x) / ∂ p, inShape ≔ ∂ sum(x) / ∂ a }"
    )
    # SciPy's own inverse loses digits at the largest shape.
    peer = lambda a: np.where(p < 0.5, special.gammaincinv(a, p), special.gammainccinv(a, 1 - p))  # noqa: E731
    assert_close((x := found(p, shapes).x)[:12], peer(shapes)[:12], 1e-11, 0)
    assert_close(x[12:], 1e9 + stats.norm.ppf(p[12:]) * 1e9**0.5 + (stats.norm.ppf(p[12:]) ** 2 - 1) / 3, 1e-10)
    middle = found([0.4], [3])
    assert_close(middle.slope, 1 / stats.gamma.pdf(middle.x, 3))
    assert_close(middle.inShape, [(stats.gamma.ppf(0.4, 3 + 1e-5) - stats.gamma.ppf(0.4, 3 - 1e-5)) / 2e-5], 1e-7)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("[0 ∼ Poisson(0), 1 ∼ Poisson(0), −1 ∼ Poisson(1), 0 ∼ Poisson(log ≔ −∞)]", [0, -INF, -INF, 0]),
        ("[5 ∼ Binomial(5, 1), 0 ∼ Binomial(0, 0.3), 6 ∼ Binomial(5, 0.3), 2 ∼ Bernoulli(1)]", [0, 0, -INF, -INF]),
        ("Gamma([0.5, 1, 2], 2).logDensity(0)", [INF, np.log(2), -INF]),
        ("Weibull([0.5, 1, 2], 2).logDensity(0)", [INF, -np.log(2), -INF]),
        ("Beta([0.5, 1, 2, 3], [1, 2, 1, 1]).logDensity([0, 0, 1, 0])", [INF, np.log(2), np.log(2), -INF]),
        ("[1 ∼ StudentT(∞, 0, 1), StudentT(∞, 0, 1).logTail(40)]", [stats.norm.logpdf(1), stats.norm.logsf(40)]),
        ("[1e200 ∼ Cauchy(0, 1), 1e-320 ∼ Normal(1e-320, 1e-320)]", [-922.178767083468, 735.908302357769]),
        ("NegativeBinomial(2, 0).logTail([0, 3])", stats.poisson.logsf([0, 3], 2)),
        ("gradient(a ↦ 3 ∼ NegativeBinomial(2, a), 0)", -1),
        ("gradient(λ ↦ [0 ∼ Poisson(λ), Poisson(λ).logCdf(0), Poisson(λ).logCdf(3)], 0)", [-1, -1, 0]),
        ("gradient(p ↦ [0, 2] ∼ Binomial(2, p), [0, 1])", [-2, 2]),
        ("gradient(b ↦ [0 ∼ Gamma(1, b), 0 ∼ Weibull(1, b), 0 ∼ Beta(1, b)], 2)", [0.5, -0.5, 0.5]),
        ("gradient(μ ↦ logBetween(Logistic(μ, 1), [−∞, 0, −∞], [0, ∞, ∞]), 0)", [-0.5, 0.5, 0]),
        ("logBetween(Normal(0, 1), [−40, 39, 1, 2], [−39, 40, 1, 1])", [stats.norm.logsf(39)] * 2 + [-INF] * 2),
        ("Poisson(3).quantile(exp(Poisson(3).logCdf(range(15))))", range(15)),
        ("[Normal(3, 0).draw(1, 0), Normal(3, 0).quantile(0.3)]", [3, 3]),
        ("Truncated(Poisson(2), 1, 3).logDensity(range(5))", [-INF, *np.log([3 / 8, 3 / 8, 2 / 8]), -INF]),
        ("Truncated(Poisson(2), 1, 3).quantile([0, 0.375, 0.376, 1])", [1, 1, 2, 3]),
        ("Truncated(Poisson(1e-9), 1).quantile([0.5, 1 − 1e-10])", [1, 2]),
        ("gradient(μ ↦ Truncated(Normal(μ, 1), μ + 9).quantile(0.5), 0)", 1),
        ("exp(ZeroInflated(0.25, Exponential(1)).logDensity([0, 1]))", [0.25, 0.75 / np.e]),
        ("exp(ZeroInflated(0.5, Uniform(−1, 1)).logCdf([−0.5, 0, 0.5]))", [0.125, 0.75, 0.875]),
        ("ZeroInflated(0.5, Uniform(−1, 1)).quantile([0, 0.125, 0.3, 0.7, 0.875])", [-1, -0.5, 0, 0, 0.5]),
        ("ZeroInflated(0.5, Uniform(1, 2)).quantile([0, 0.5, 0.75])", [0, 0, 1.5]),
        ("gradient(c ↦ [0, 2] ∼ ZeroInflated(c, Poisson(1)), 0)", np.e - 2),
        ("gradient(w ↦ 1 ∼ Mixture(w, Uniform(0, [2, 4])), [1, 0])", [1, 0.5]),
        ("gradient(a ↦ [1, 3] ∼ Mixture([0.5, 0.5], Uniform(0, [a, 4])), 2)", -1 / 3),
        ("Mixture([0.5, 0.5], Normal([0, 2], 1)).logTail([[42], [1]])",
         [[stats.norm.logsf(40) - np.log(2)], [-np.log(2)]]),
        ("Mixture([0.5, 0.5], Uniform([0, 2], [1, 3])).quantile([0, 0.25, 0.75, 1])", [0, 0.5, 2.5, 3]),
        ("Categorical([[0.5, 0.5], [0.2, 0.8]]).logDensity([2, 1])", [-INF, np.log(0.8)]),
        ("Categorical([[0.5, 0.5], [0.2, 0.8]]).logTail(0)", np.log([0.5, 0.8])),
        ("([1, 2, 3] > 1) ∼ Categorical([0.2, 0.8])", np.log(0.128)),
        ("Dirichlet([1, 3]).logDensity([[0, 1], [0.5, 0.6], [1, 0]])", [np.log(3), -INF, -INF]),
        ("[0.25, 0.75] ∼ Dirichlet([1e12, 3e12])", stats.norm.logpdf(0, 0, (0.1875 / 4e12) ** 0.5)),
        ("Lkj(1).logDensity([[[1, 0, 0], [0, 1, 0], [0, 0, 1]], ones(3, 3)])", [-np.log(np.pi**2 / 2), -INF]),
        ("[∞, 0] ∼ MultiNormal([0, 0], [[1, 0.5], [0.5, 1]])", -INF),
        ("Truncated({ logCdf ≔ x ↦ −exp(−x), logDensity ≔ x ↦ −x − exp(−x) }, most ≔ 0).quantile(exp(−1))", -np.log(2)),
    ],
)  # fmt: skip
def test_edges_limits_and_combinations(formula, expected):
    assert_close(value(formula), expected)


def test_rows_of_vectors():
    rng = np.random.default_rng(0)
    x, means, roots = rng.normal(size=(4, 3)), rng.normal(size=(4, 3)), rng.normal(size=(4, 3, 5))
    covariances, density = roots @ roots.mT, defined("x, μ, Σ", "MultiNormal(μ, Σ).logDensity(x)")
    peer = np.vectorize(stats.multivariate_normal.logpdf, signature="(d),(d),(d,d)->()")
    for arguments in [(x, means[0], covariances[0]), (x[0], means, covariances), (x, means, covariances)]:
        assert_close(density(*arguments), peer(*arguments))
    mixed = defined("x, μ, Σ", "x ∼ Mixture([0.25, 0.75], MultiNormal(μ, Σ))")
    table = defined("x, μ, Σ", "distributionLogEm(x, MultiNormal(μ, Σ))")
    for parts in [(means[:2], covariances[:2]), (means[0], covariances[:2]), (means[:2], covariances[0])]:
        expected = peer(x[:, None], *parts)
        assert_close(mixed(x, *parts), np.log(np.exp(expected) @ [0.25, 0.75]).sum())
        assert_close(table([[NAN] * 3, *x], *parts), [[0, 0], *expected])
    assert "one entry for each part" in refusal(mixed, x, means[0], covariances[0])
    shares, sizes = rng.dirichlet([1, 1, 1], 4), np.exp(means)
    assert_close(
        defined("x, α", "Dirichlet(α).logDensity(x)")(shares, sizes), [*map(stats.dirichlet.logpdf, shares, sizes)]
    )


def test_a_mixture_of_vectors_reads_its_table():
    parts = "{ logDensity ≔ x ↦ [0, 0], logTable ≔ x ↦ x, axes ≔ 1 }"
    assert_close(value(f"[[1, 1], [2, 2]] ∼ Mixture([0.5, 0.5], {parts})"), 3)


def test_heavy_tails_keep_their_slopes_where_a_square_overflows():
    terms = "[Cauchy(0, σ).logDensity(x), Cauchy(0, σ).logTail(x), StudentT(3, 0, σ).logDensity(x)]"
    assert_close(defined("x, σ", f"∂ {terms} / ∂ σ")(1e200, 1), [1, 1, 3])


def test_two_derivatives_of_a_multivariate_normal():
    ours, plain = defined(
        "p, x",
        """let Σ(p) ≔ [[p[0], p[1]], [p[1], p[2]]], both(f) ≔ flatten({ a ≔ gradient(f, p), b ≔ hessian(f, p) }),
               plain(p) ≔ −sum((row − p[3:]) @ solve(Σ(p), row − p[3:]) + logDet(Σ(p)) for row in x) / 2
           in [both(p ↦ x ∼ MultiNormal(p[3:], Σ(p))), both(plain)]""",
    )([2, 0.5, 1, 3, -1], [[1, 2], [0, 0], [4, -2]])
    assert_close(ours, plain)


def test_draws_of_angles_vectors_and_combinations():
    draws = value("""let many ≔ range(3000) in
        { angles ≔ [VonMises(1, κ).draw(1, many) for κ in [0, 0.9, 1, 1e12]],
          vectors ≔ MultiNormal([1, 2], [[1, 0.6], [0.6, 4]]).draw(1, many),
          shares ≔ Dirichlet([1e-3, 1, 3]).draw(1, many), correlations ≔ Lkj(2, size ≔ 3).draw(1, many[:300]),
          mixed ≔ Mixture([0.2, 0.8], Normal([0, 9], 1)).draw(1, many),
          inflated ≔ ZeroInflated(0.3, Uniform(zeroed(many), 1)).draw(1, 0),
          split ≔ Normal(zeroed(many), 1).draw(1, 0) }""")
    peers = [stats.uniform(-np.pi, 2 * np.pi), stats.vonmises(0.9), stats.vonmises(1), stats.norm(0, 1e-6)]
    samples = [
        *zip(draws.angles - 1, peers, strict=True),
        (draws.split, stats.norm),
        (draws.shares[:, 1], stats.beta(1, 3)),
    ]
    samples += [(draws.correlations[:, i, j], stats.beta(2.5, 2.5, -1, 2)) for i, j in ((1, 0), (1, 2))]
    samples += [(draws.inflated[draws.inflated > 0], stats.uniform), (draws.mixed[draws.mixed > 4.5], stats.norm(9))]
    assert min(stats.kstest(sample, peer.cdf).pvalue for sample, peer in samples) > 1e-3
    assert_close(np.cov(draws.vectors.T), [[1, 0.6], [0.6, 4]], 0.15)
    assert_close([(draws.inflated == 0).mean(), (draws.mixed < 4.5).mean()], [0.3, 0.2], atol=0.03)


@pytest.mark.parametrize("family", ["StudentT(a, 0, b)", "Beta(a, b)", "NegativeBinomial(a, min(b, 1))"])
def test_extreme_arguments_give_no_nan(family):
    sizes = [1e-300, 1e-20, 1, 1e20, 1e300]
    grid = (each.ravel() for each in np.meshgrid([-INF, -1, 0, 1, 1e299, INF], sizes, sizes))
    found = defined("x, a, b", f"let d ≔ {family} in [d.logDensity(x), d.logCdf(x), d.logTail(x)]")(*grid)
    assert not np.isnan(found).any()
    assert_close(np.exp(found[1:]).sum(axis=0), np.ones(150))


@pytest.mark.parametrize("a", [1e12, 1e22, 1e30, 1e40])
def test_a_density_of_a_huge_shape_keeps_its_digits(a):
    near, b = 1 + 1.3 / a**0.5, 2.3 * a
    points = [near / 3.3, near * 2.3 / 3.3, near * a / 0.7, 0.7 / a / near]
    with mp.workdps(80):
        a, b, rate, x, y, u, v = map(mp.mpf, (a, b, 0.7, *points))
        beta, gamma = mp.loggamma(a + b) - mp.loggamma(a) - mp.loggamma(b), a * mp.log(rate) - mp.loggamma(a)
        right = [beta + (a - 1) * mp.log(p) + (b - 1) * mp.log(1 - p) for p in (x, 1 - y)]
        right += [gamma + (a - 1) * mp.log(u) - rate * u, gamma - (a + 1) * mp.log(v) - rate / v]
    formula = "[x[0] ∼ Beta(a, b), x[1] ∼ Beta(b, a), x[2] ∼ Gamma(a, 0.7), x[3] ∼ InverseGamma(a, 0.7)]"
    f = hilbert.loads(f"open Prelude.Distributions  fn f(x, a, b) ↦ {formula}", engine="numpy").f
    assert_close(f(points, float(a), float(b)), list(map(float, right)), 1e-12)


@pytest.mark.parametrize("df", [5e5, 1e8, 1e12, 1e20])
def test_a_chi_square_tail_of_many_degrees_keeps_its_digits(df):
    x = df - 4.6 * (2 * df) ** 0.5
    with mp.workdps(40):
        a, limit, spread = mp.mpf(df) / 2, mp.mpf(x) / 2, mp.sqrt(df / 2)
        points = [limit - spread * z for z in (9, 2, 0)]
        below = mp.quad(lambda u: mp.exp((a - 1) * mp.log(u) - u - mp.loggamma(a)), points, method="gauss-legendre")
    assert_close(hilbert.load("Prelude.Distributions", engine="numpy").chiSquareTail(x, df), float(1 - below), 1e-13, 0)


def test_draws_end_at_extreme_parameters():
    draws = defined(
        "a, b",
        """[Beta(a, b).draw(1, 0), Gamma(a, 1).draw(1, 0), Poisson(a).draw(1, 0), NegativeBinomial(a, b).draw(1, 0),
            Binomial(ceil(a), 1 / (1 + b)).draw(1, 0), StudentT(a, 0, 1).draw(1, 0), VonMises(0, a).draw(1, 0)]""",
    )(*(each.ravel() for each in np.meshgrid(*[[1e-300, 1e-5, 10, 1e17, 1e29, 1e300]] * 2)))
    assert not np.isnan(draws).any()


@pytest.mark.parametrize(
    ("formula", "arguments", "words"),
    [
        ("x ∼ Normal(0, sd)", ([1, 2], 0), "sd is 0, but must be above 0"),
        ("x ∼ Normal(sd, 1)", ([1, 2], [0, INF]), "sd is inf, but must be finite (at position 1)"),
        (
            "x ∼ Normal(0, sd)",
            ([1, NAN], 1),
            "x is NaN, but must be a number; leave out what is missing (at position 1)",
        ),
        ("let p ≔ { sd } in x ∼ Laplace(0, p.sd)", (1, -1), "p.sd is -1"),
        ("x ∼ Normal(0, sd − 2)", (1, 1), "σ is -1"),
        ("x ∼ Poisson(2)", ([1, 2.5], 1), "x is 2.5, but a count must be a whole number"),
        ("sum(x[i] ∼ Poisson(sd[i]) for i)", ([1, 0], [1, -1]), "λ is -1"),
        ("x ∼ Bernoulli(sd)", ([1, 1], 1.5), "sd is 1.5, but a probability"),
        ("x ∼ Binomial(sd, 0.5)", (1, 2.5), "sd is 2.5"),
        ("x ∼ Gamma(sd, 1)", (1, -0.5), "sd is -0.5"),
        ("x ∼ Beta(1, sd)", (0.5, -0.5), "sd is -0.5"),
        ("x ∼ StudentT(sd, 0, 1)", (0, -2.5), "sd is -2.5, but the degrees of freedom"),
        ("x ∼ NegativeBinomial(1, sd)", (0, -0.3), "sd is -0.3"),
        ("x ∼ NegativeBinomial(sd, sd)", (0, -0.3), "sd is -0.3"),
        ("x ∼ VonMises(0, sd)", (0, -1), "sd is -1"),
        ("x ∼ Dirichlet(sd)", ([0.5, 0.5], [-0.5, 2]), "sd is -0.5"),
        ("x ∼ Uniform(sd, 0)", (0, 1), "sd is 1 and b is 0"),
        ("x ∼ Categorical(sd)", (0, [50, 50]), "sum to 1"),
        ("x ∼ MultiNormal(x, sd)", ([0, 0], np.ones((2, 2))), "positive definite"),
        ("x ∼ Truncated(Uniform(0, 1), sd)", (3, 2), "no chance from 2 to"),
        ("x ∼ ZeroInflated(sd, Dirichlet([1, 1]))", ([0, 1], 0.5), "single numbers"),
        ("x ∼ ZeroInflated(sd, Poisson(1))", (3, 2), "sd is 2"),
        ("x ∼ Mixture(sd, Poisson([1, 2]))", ([3], [0.5, 0.25, 0.25]), "K comes from sd, a vector of length 3"),
        ("Normal(0, sd).quantile(x)", (95, 1), "x is 95"),
        ("Exponential(sd).logTail(x)", (NAN, 1), "x is NaN"),
        ("Exponential(sd).draw(1, x)", (0, 0), "sd is 0"),
        ("x ∼ Poisson(log ≔ sd)", ([0, 1], [1, 2, 3]), "x is a vector of length 2 and sd is"),
        ("x ∼ Mixture(sd, Poisson(1))", ([3], [0.5, 0.5]), "one entry for each part"),
        ("x ∼ Poisson(sd, log ≔ sd)", (0, 1), "either"),
    ],
)
def test_bad_input_is_refused_in_the_callers_names(formula, arguments, words):
    assert words in refusal(defined("x, sd", formula), *arguments)


def test_a_density_in_a_comprehension_runs_on_whole_tensors_with_its_repairs(engine):
    slope = defined("k, λ", "let u ≔ sum(k[i] ∼ Poisson(λ[i]) for i if k[i] ≠ 7) in { u, slope ≔ ∂ u / ∂ λ }", engine)
    for counts, rates in [([1, 7, 3], [2, -1, 4]), ([0, 7, 1e6], [0, -1, 1e6])]:
        assert not loops_of(slope, counts, rates)
        found = slope(counts, rates)
        assert_close(found.u, stats.poisson.logpmf(counts[::2], rates[::2]).sum(), 1e-8)
        assert_close(found.slope, [counts[0] / max(rates[0], 1) - 1, 0, counts[2] / rates[2] - 1])


def test_a_sum_of_densities_stores_none_of_them():
    total, x = defined("x, μ", "x ∼ Normal(2 · μ + 1, 3)", "native"), np.zeros(200_000)
    assert_close(total(x, x), len(x) * stats.norm.logpdf(0, 1, 3))
    tracemalloc.start()
    total(x, x)
    assert tracemalloc.get_traced_memory()[1] < x.nbytes / 2
    tracemalloc.stop()


@pytest.mark.parametrize(
    "family", ["Gamma(a, a)", "InverseGamma(a, a)", "Beta(a, a)", "Poisson(a)", "NegativeBinomial(a, 1 / a)"]
)
def test_a_tail_at_the_mean_of_a_huge_shape_is_right_or_refused(family):
    tail = defined("a", f"let d ≔ {family} in exp(d.logTail(d.quantile(0.5)))")
    assert_close(tail(1e16), 0.5, 1e-7)
    assert all("lost in rounding" in refusal(tail, shape) for shape in (1e20, 1e31, 1e60))
