import pickle
import xml.etree.ElementTree as ElementTree

import numpy as np
import pandas as pd
import pytest
from IPython.lib.pretty import pretty

import hilbert

MODEL = hilbert.loads("""
    fn same(x) ↦ x
    fn fit(x: [n, p]) ↦ { total ≔ einsum("ip->p", x), top ≔ einmax("ip->p", x), rows ≔ n }
""")


def test_fields_with_the_same_rows_share_a_table():
    fit = MODEL.fit(pd.DataFrame({"age": [100, 0.5], "dose": [-1.25, -2]}))
    assert repr(fit).splitlines() == [
        "       total     top",
        "age   100.5   100",
        "dose   -3.25   -1.25",
        "",
        "rows  2",
    ]
    assert pretty(fit) == str(fit) == repr(pickle.loads(pickle.dumps(fit)))


@pytest.mark.parametrize(
    ("value", "text"),
    [(1 / 3, "0.333333"), (1234567.8, "1234568"), (-0.0, "0"), (1e-9, "1e-09"), (np.nan, "NaN"), (-np.inf, "-∞")],
)
def test_numbers(value, text):
    assert repr(MODEL.same({"v": value})) == f"v  {text}"


def test_a_large_result_shows_its_ends_and_its_size():
    text = repr(MODEL.same({"v": np.arange(100_000.0), "m": np.zeros((500, 400, 3))}))
    assert len(text) < 4000 and max(map(len, text.splitlines())) <= 100
    assert "100000 rows" in text and "99999" in text and "m (500×400×3)" in text


@pytest.mark.parametrize("shape", [(0,), (0, 3), (3, 0), (0, 40), (2, 0, 2)])
def test_an_empty_tensor_shows(shape):
    result = MODEL.same({"nothing": np.zeros(shape)})
    assert "nothing" in repr(result) and "nothing" in result._repr_html_()


def test_inner_records_have_dotted_names():
    assert repr(MODEL.same({"model": {"lambda_": 2}})) == "model.lambda  2"


def test_names_stay_text():
    name = "<script>&\x1b[2J\n"
    fit = MODEL.fit(pd.DataFrame({name: [1.0]}))
    assert "\x1b" not in repr(fit)
    page = ElementTree.fromstring(fit._repr_html_())
    assert not page.findall(".//script")
    assert r"<script>&\x1b[2J\n" in [cell.text for cell in page.iter("th")]


def test_a_field_may_have_any_name():
    fields = {"size": 1.0, "count": 2.0, "index": 3.0, "to_pandas": 4.0, "self": 5.0}
    result = MODEL.same(fields)
    assert {name: getattr(result, name) for name in fields} == result._asdict() == fields
    assert tuple(result._replace(self=0.0)) == (1, 2, 3, 4, 0)
    assert repr(result).split()[::2] == list(fields)
