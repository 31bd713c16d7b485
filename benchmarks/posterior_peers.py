"""Samples one posterior of posteriors.py with NumPyro or nutpie, and prints the figures as JSON.

Usage: posterior_peers.py PEER NAME SEEDS. It runs in the peers' own environment, and does not import Hilbert.
"""

import json
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from posterior_data import data_of

# A sampler takes a seed, and gives each parameter's draws, with the chains first.
Sampler = Callable[[int], dict[str, Any]]
# Past this many parameters, a dense or low-rank mass matrix is slower by far.
MOST_CORRELATED = 200


def numpyro_model(name: str, x: Any = None, y: Any = None, g: Any = None, sigma: Any = None) -> None:
    import jax
    import jax.numpy as jnp
    import numpyro
    import numpyro.distributions as d
    from numpyro import sample

    match name:
        case "schools":
            z, mu = sample("z", d.Normal().expand([8])), sample("mu", d.Normal(0, 5))
            sample("y", d.Normal(mu + sample("tau", d.HalfCauchy(5)) * z, sigma), obs=y)
        case "trend":
            line = sample("a", d.Normal(0, 100)) + sample("b", d.Normal()) * x
            sample("y", d.Normal(line, sample("sd", d.Exponential())), obs=y)
        case "logistic":
            sample("y", d.Bernoulli(logits=x @ sample("b", d.Normal().expand([25]))), obs=y)
        case "groups":
            z, a, b = sample("z", d.Normal().expand([85])), sample("a", d.Normal(0, 10)), sample("b", d.Normal(0, 10))
            tau, sd = sample("tau", d.Exponential()), sample("sd", d.Exponential())
            sample("y", d.Normal(a + tau * z[g] + b * x, sd), obs=y)
        case "garch":
            mu, omega = sample("mu", d.Normal()), sample("omega", d.Exponential())
            alpha, beta = sample("alpha", d.Uniform()), sample("beta", d.Uniform())
            _, h = jax.lax.scan(lambda h, news: (news + beta * h, h), 1.0, omega + alpha * (y - mu) ** 2)
            sample("y", d.Normal(mu, jnp.sqrt(h)), obs=y)
        case "regimes":
            mu = sample("mu", d.ImproperUniform(d.constraints.ordered_vector, (), (2,)))
            stay = sample("stay", d.Uniform().expand([2]))
            moves = jnp.array([[stay[0], 1 - stay[0]], [1 - stay[1], stay[1]]])

            def forward(prior: Any, emission: Any) -> tuple[Any, Any]:
                total = prior @ emission
                return prior * emission / total @ moves, total

            _, totals = jax.lax.scan(forward, jnp.full(2, 0.5), jnp.exp(-((y[:, None] - mu) ** 2) / 2))
            numpyro.factor("y", jnp.log(totals).sum() + d.Normal(jnp.array([3, 10])).log_prob(mu).sum())
        case "process":
            height, width, sd = (sample(each, d.LogNormal()) for each in ("height", "width", "sd"))
            kernel = height**2 * jnp.exp(-(((x[:, None] - x) / width) ** 2) / 2) + sd**2 * jnp.eye(len(x))
            sample("y", d.MultivariateNormal(jnp.zeros(len(x)), kernel), obs=y)
        case "items":
            skill, hardness = sample("skill", d.Normal().expand([200])), sample("hardness", d.Normal(0, 2).expand([20]))
            slope = sample("slope", d.LogNormal(0, 0.5).expand([20]))
            sample("y", d.Bernoulli(logits=slope * (skill[:, None] - hardness)), obs=y)
        case "areas":
            u = sample("u", d.Normal(sample("mu", d.Normal(0, 5)), sample("tau", d.Exponential())).expand([len(y)]))
            numpyro.factor("y", (y * u - jnp.exp(u)).sum())


def pymc_model(name: str, x: Any = None, y: Any = None, g: Any = None, sigma: Any = None) -> None:
    import pymc as pm
    import pytensor
    import pytensor.tensor as pt

    match name:
        case "schools":
            z, mu = pm.Normal("z", shape=8), pm.Normal("mu", 0, 5)
            pm.Normal("y", mu + pm.HalfCauchy("tau", 5) * z, sigma, observed=y)
        case "trend":
            pm.Normal("y", pm.Normal("a", 0, 100) + pm.Normal("b") * x, pm.Exponential("sd", 1), observed=y)
        case "logistic":
            pm.Bernoulli("y", logit_p=x @ pm.Normal("b", shape=25), observed=y)
        case "groups":
            z, a, b = pm.Normal("z", shape=85), pm.Normal("a", 0, 10), pm.Normal("b", 0, 10)
            pm.Normal("y", a + pm.Exponential("tau", 1) * z[g] + b * x, pm.Exponential("sd", 1), observed=y)
        case "garch":
            mu, omega, alpha, beta = (
                pm.Normal("mu"),
                pm.Exponential("omega", 1),
                pm.Uniform("alpha"),
                pm.Uniform("beta"),
            )
            news, first = omega + alpha * (y[:-1] - mu) ** 2, pt.ones((), "float64")
            h, _ = pytensor.scan(lambda news, h, beta: news + beta * h, [news], [first], [beta])
            pm.Normal("y", mu, pt.sqrt(pt.concatenate([[1.0], h])), observed=y)
        case "regimes":
            mu = pm.Normal("mu", [3, 10], transform=pm.distributions.transforms.ordered)
            stay = pm.Uniform("stay", shape=2)

            def forward(low: Any, high: Any, chance: Any, stays: Any, leaves: Any) -> tuple[Any, Any]:
                total = chance * low + (1 - chance) * high
                return (chance * low * stays + (1 - chance) * high * leaves) / total, total

            emissions, half = [pt.exp(-((y - mu[k]) ** 2) / 2) for k in range(2)], pt.ones((), "float64") / 2
            (_, totals), _ = pytensor.scan(forward, emissions, [half, None], [stay[0], 1 - stay[1]])
            pm.Potential("y", pt.log(totals).sum())
        case "process":
            height, width, sd = (pm.LogNormal(each) for each in ("height", "width", "sd"))
            kernel = height**2 * pt.exp(-(((x[:, None] - x) / width) ** 2) / 2) + sd**2 * np.eye(len(x))
            pm.MvNormal("y", np.zeros(len(x)), kernel, observed=y)
        case "items":
            skill, hardness = pm.Normal("skill", shape=200), pm.Normal("hardness", 0, 2, shape=20)
            pm.Bernoulli("y", logit_p=pm.LogNormal("slope", 0, 0.5, shape=20) * (skill[:, None] - hardness), observed=y)
        case "areas":
            u = pm.Normal("u", pm.Normal("mu", 0, 5), pm.Exponential("tau", 1), shape=len(y))
            pm.Potential("y", (y * u - pt.exp(u)).sum())


def numpyro_samplers(name: str) -> Iterator[tuple[str, Sampler]]:
    import jax
    from numpyro.infer import MCMC, NUTS

    jax.config.update("jax_enable_x64", True)
    data = data_of(name)
    for setting in ("diagonal", "dense"):

        @jax.jit
        def chain(key: Any, is_dense: bool = setting == "dense") -> Any:
            kernel = NUTS(lambda: numpyro_model(name, **data), dense_mass=is_dense)
            run = MCMC(kernel, num_warmup=1000, num_samples=1000, progress_bar=False)
            run.run(key)
            return run.get_samples()

        def sampler(seed: int, chain: Any = chain) -> dict[str, Any]:
            chains = [chain(key) for key in jax.random.split(jax.random.key(seed), 4)]
            return {key: np.stack([each[key] for each in chains]) for key in chains[0]}

        yield setting, sampler


def nutpie_samplers(name: str) -> Iterator[tuple[str, Sampler]]:
    import nutpie
    import pymc as pm

    with pm.Model() as model:
        pymc_model(name, **data_of(name))
    compiled = nutpie.compile_pymc_model(model)
    for setting in ("diag", "low_rank"):

        def sampler(seed: int, setting: str = setting) -> dict[str, Any]:
            options = {"adaptation": setting, "save_warmup": False, "progress_bar": False}
            found = nutpie.sample(compiled, chains=4, cores=1, seed=seed + 1, **options).posterior
            return {each.name: found[each.name].values for each in model.free_RVs}

        yield setting, sampler


def main(peer: str, name: str, seeds: str) -> None:
    """The first run compiles. It counts only toward the time to a first answer, with the imports before it."""
    figures: dict[str, Any] = {"rates": {}}
    for setting, sampler in {"NumPyro": numpyro_samplers, "nutpie": nutpie_samplers}[peer](name):
        draws = sampler(0)
        figures.setdefault("first", time.process_time())
        from arviz_stats.base import array_stats

        seconds = sizes = 0.0
        for seed in range(1, int(seeds) + 1):
            before = time.process_time()
            draws = sampler(seed)
            seconds += time.process_time() - before
            sizes += min(array_stats.ess(each, chain_axis=0, draw_axis=1).min() for each in draws.values())
        figures["rates"][setting] = sizes / seconds
        figures.setdefault("means", {key: each.mean(axis=(0, 1)).ravel()[0] for key, each in draws.items()})
        if sum(each[0, 0].size for each in draws.values()) > MOST_CORRELATED:
            break
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
