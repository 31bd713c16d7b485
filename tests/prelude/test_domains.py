"""Each domain is the image of its box, and its log Jacobian is that of the map."""

import functools

import numpy as np
import pytest
from helpers import assert_close, refusal

import hilbert

BOXES = """
open Prelude.Optimize
open Prelude.Workings.Domains
fn seen(start, domain, atLeast, atMost, guide, shares) ↦
  let box ≔ boxOf(start, atLeast, atMost, domain, guide), { lower, upper } ≔ box, shares ≔ shares[:count(lower)],
      at ≔ select(upper < ∞ ∧ lower > −∞, lower + shares · (upper − lower), max(lower, min(upper, 1) − 1) + shares),
      image ≔ box.parameters(at), above ≔ 0 · at + 1e-200
  in { start ≔ box.parameters(box.start), image, slopes ≔ ∂ flatten(image) / ∂ at, logJacobian ≔ box.logJacobian(at),
       atEdge ≔ box.logJacobian(upper, above ≔ above) }
fn nested(w, c, a) ↦
  let within ≔ { inner ≔ { w ≔ Simplex }, c ≔ Ordered }, box ≔ boxOf({ inner ≔ { a, w }, c }, 0, within ≔ within)
  in { start ≔ box.start, back ≔ box.parameters(box.start), marked ≔ box.entries(box.upper = 1) }
"""
SHARES = np.random.default_rng(0).uniform(0.1, 0.9, 40)


@functools.cache
def boxes():
    return hilbert.loads(BOXES)


def seen(domain, start, least=-np.inf, most=np.inf, guide=None):
    start = np.array(start, float)
    least, most = (np.broadcast_to(bound, start.shape) if np.ndim(bound) else bound for bound in (least, most))
    return boxes().seen(start, getattr(boxes(), domain), least, most, start if guide is None else guide, SHARES)


def assert_chart(found, start, free):
    """`free` marks entries that determine the rest, and in which a density is stated."""
    assert_close(found.start, start)
    assert_close(found.logJacobian, np.linalg.slogdet(found.slopes[np.ravel(free)])[1])


def test_simplex_with_zeros_held_and_any_entry_as_the_rest():
    start = np.array([[0.5, 0.2, 0.3, 0], [0, 0.25, 0.7, 0.05], [0.1, 0.2, 0.3, 0.4]])
    most = np.ones((3, 4))
    most[1, 0] = 0
    found = seen("Simplex", start, 0, most)
    assert_chart(found, start, (most > 0) & (np.arange(4) < 3))
    assert_close(found.image.sum(axis=1), np.ones(3))
    assert found.image[1, 0] == 0 and found.image.min() == 0
    assert_close(found.atEdge, (3 + 1 + 3) * np.log(1e-200))


@pytest.mark.parametrize(
    ("least", "most"),
    [(-np.inf, np.inf), (-3, np.inf), (-np.inf, 9), (-3, 9), ([-3, -3, 1.5, 0], [5, 4, np.inf, np.inf])],
)
def test_ordered_within_bounds(least, most):
    start = np.array([[-1, 0, 2, 7], [1, 1, 2, 3]])
    found = seen("Ordered", start, least, most)
    assert_chart(found, start, np.ones(8, bool))
    assert (np.diff(found.image) > 0).all() and (least <= found.image).all() and (found.image <= most).all()


def test_ordered_with_an_entry_fixed():
    found = seen("Ordered", [[-1, 0, 2, 7]], [-np.inf, 0, -np.inf, -np.inf], [np.inf, 0, np.inf, np.inf])
    assert_chart(found, [[-1, 0, 2, 7]], [True, False, True, True])
    assert found.image[0, 1] == 0


@pytest.mark.parametrize("domain", ["Covariance", "Correlation"])
def test_matrices_in_any_order_of_pivots(domain):
    factors = np.random.default_rng(1).normal(size=(2, 4, 6))
    start = np.array([(np.cov if domain == "Covariance" else np.corrcoef)(each) for each in factors])
    singular = np.array([np.corrcoef(each[:, :3]) for each in factors])
    for guide in start, singular:
        found = seen(domain, start, guide=guide)
        assert_chart(found, start, [np.tri(4, k=-(domain == "Correlation"), dtype=bool)] * 2)
        assert np.linalg.eigvalsh(found.image).min() > 0


def test_stationary():
    start = [[1.2, -0.5, 0.1, 0.05], [0, 0, 0, 0.9]]
    found = seen("Stationary", start)
    assert_chart(found, start, np.ones(8, bool))
    assert all(abs(np.roots([1, *-φ])).max() < 1 for φ in found.image)


def test_domains_of_nested_fields():
    found = boxes().nested([0.2, 0.8], [1, 4], 5)
    assert_close(found.start, [5, 0.2, 1, 3])
    assert_close([found.back.inner.w, found.back.c], [[0.2, 0.8], [1, 4]])
    assert found.marked.tolist() == [0, 1, 0, 0, 0]
    assert "inner.w[0] and inner.w[1] is outside Simplex" in refusal(boxes().nested, [0.2, 0.7], [1, 4], 5)
    assert "c[1] is outside Ordered" in refusal(boxes().nested, [0.2, 0.8], [4, 1], 5)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("Simplex", [[-0.5, 1.5]]), "start[0, 0] is outside Simplex"),
        (("Simplex", [[0.5, 0.5]], 0.1), "cannot narrow the domain of start[0, 0] and start[0, 1]"),
        (("Covariance", [[[1, 2], [2, 1]]]), "positive definite"),
        (("Covariance", [[[2, 1], [0, 2]]]), "symmetric, but is not in start[0, 0, 1] and start[0, 1, 0]"),
        (("Covariance", [[[1, 0], [0, 1]]], 0), "cannot narrow the domain of start[0, 0, 1]"),
        (("Covariance", [[[1, 0, 0], [0, 1, 0]]]), "square"),
        (("Correlation", [[[1, 0], [0, 2]]]), "start[0, 1, 1] is outside Correlation"),
        (("Stationary", [[0, 0], [0.6, 0.5]]), "start[1, 0] and start[1, 1] is outside Stationary"),
    ],
)
def test_a_start_outside_its_domain(arguments, words):
    assert words in refusal(seen, *arguments)
