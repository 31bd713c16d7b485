"""Checks ∂ against central differences."""

import numpy as np
from helpers import assert_close

import hilbert


def differences(f, x, step=1e-6):
    """With the axes of f(x), and then those of x."""
    x = np.asarray(x, float)
    nudges = step * np.eye(x.size).reshape(-1, *x.shape)
    slopes = np.array([(np.asarray(f(x + nudge)) - f(x - nudge)) / (2 * step) for nudge in nudges])
    return np.moveaxis(slopes, 0, -1).reshape(slopes.shape[1:] + x.shape)


def assert_derivatives(formula, x, engine="numpy", definitions="open Prelude.LinearAlgebra"):
    """Of a weighted sum of the formula: both modes, then forward over reverse and reverse over reverse."""
    source = f"""{definitions}
        def score(x) ≔ let y ≔ {formula} in sum(reshape(y, size(y)) · cos(range(size(y))))
        fn value(x) ↦ score(x)
        fn slope(x) ↦ ∂ score(x) / ∂ x
        fn rest(x, d) ↦ let e ≔ 0, g ≔ slope(x) in
          {{ along ≔ ∂ score(x + e · d) / ∂ e, hessian ≔ ∂ g / ∂ x, bent ≔ ∂ sum(g · d) / ∂ x }}"""
    plain, tried = hilbert.loads(source, engine="numpy"), hilbert.loads(source, engine=engine)
    d = np.random.default_rng(1).normal(size=np.shape(x))
    slope, (along, hessian, bent) = tried.slope(x), tried.rest(x, d)
    assert np.isfinite(hessian).all()
    assert_close(slope, differences(plain.value, x), rtol=1e-6, atol=1e-7)
    assert_close(along, np.sum(slope * d), atol=1e-10)
    assert_close(hessian, differences(plain.slope, x), rtol=1e-5, atol=1e-6)
    assert_close(bent, np.tensordot(hessian, d, np.ndim(x)), rtol=1e-8, atol=1e-10)
