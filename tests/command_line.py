"""A small module, and a folder in which to try `hilbert run` on it."""

import json
from pathlib import Path

import pytest
from source_tools import command

MODEL = """
-- Gives back its argument. Nothing more.
fn same(x) ↦ x
fn pair(a, b ≔ 2) ↦ { a ≔ a, b ≔ b }
fn totals(x: [n, p]) ↦ einsum("ip->p", x)
fn summary(x: [n, p]) ↦ { total ≔ totals(x), gram ≔ einsum("ip,iq->pq", x, x), size ≔ n, first ≔ x[:, 0] }
fn weigh(b: [p], x: [n, p]) ↦ apply(x, b)
fn scaled(fit, x: [n, p]) ↦ _weighed(fit, x)
fn sequences(data: [N, *]) ↦ data
fn pieces(x, lengths ≔ 0) ↦ lengths
fn twice(f, x: []) ↦ f(f(x))
fn finite(x: [n, p]) ↦ require abs(x) < ∞ else "needs a number" in 1
def _weighed(fit, x) ≔ apply(x, fit.total) / fit.size
def halve(x) ≔ x / 2
def answer ≔ 42
"""


class Shell:
    """Works in an empty folder that holds `m.hb`."""

    def __init__(self, folder, monkeypatch):
        monkeypatch.chdir(folder)
        self.write("m.hb", MODEL)

    def write(self, name, text):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def run(self, *arguments):
        outcome = command("run", "m.hb", *arguments)
        assert outcome.status == 0, outcome.err
        return outcome

    def value(self, *arguments):
        return json.loads(self.run(*arguments, "--json").out, parse_constant=pytest.fail)

    def refusal(self, *arguments):
        status, out, err = command("run", "m.hb", *arguments)
        assert (status, out) == (1, "")
        return err
