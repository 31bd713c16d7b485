import json

import numpy as np
import pandas as pd
import pytest
from command_line import Shell
from helpers import DATA, ROOT, assert_close, refusal
from source_tools import command

import hilbert

# Written by Hilbert 0.1.0, and never to be written again.
FIRST_RELEASE = ROOT / "tests" / "data" / "first_release"
# Written by Hilbert 0.2.0.
SECOND_RELEASE = ROOT / "tests" / "data" / "second_release"
SURVIVAL = hilbert.load("Prelude.Survival", engine="numpy")
MODEL = hilbert.loads("fn same(x) ↦ x  fn ranked(v) ↦ { order ≔ argsort(v), v, inner ≔ { lambda ≔ 0 / 0 } }")


def run(*arguments):
    return json.loads(command("run", "Prelude.Survival", *arguments, "--json", "--engine", "numpy").out)


@pytest.mark.parametrize("name", ["cox.json", "cox.npz"])
def test_a_cox_fit_of_the_first_release_predicts(name):
    lung, file = pd.read_csv(DATA / "lung.csv"), FIRST_RELEASE / name
    fresh = SURVIVAL.cox(lung.time, lung.event, lung[["age", "ecog"]], strata=lung.sex)
    expected = SURVIVAL.coxSurvival(fresh, [[60, 1]], [180, 365], 2)
    new = pd.DataFrame({"age": [60], "ecog": [1]})
    assert_close(SURVIVAL.coxSurvival(hilbert.read(file), new, [180, 365], 2), expected)
    assert_close(run("coxSurvival", f"fit={file}", "x=[[60, 1]]", "times=[180, 365]", "strata=2"), expected)
    assert "same order" in refusal(SURVIVAL.coxSurvival, hilbert.read(file), lung[["sex", "event"]], [180], 2)


@pytest.mark.parametrize("name", ["curve.json", "curve.csv"])
def test_a_curve_of_the_first_release_is_read(name):
    lung, file = pd.read_csv(DATA / "lung.csv"), FIRST_RELEASE / name
    expected = SURVIVAL.survivalAt(SURVIVAL.kaplanMeier(lung.time, lung.event), [180, 365])
    assert hilbert.read(file).median == 310
    assert_close(SURVIVAL.survivalAt(hilbert.read(file), [180, 365]), expected)
    assert_close(run("survivalAt", f"curve={file}", "times=[180, 365]"), expected)


@pytest.mark.parametrize("name", ["gaussian.json", "gaussian.npz"])
def test_a_hidden_markov_fit_of_the_first_release_opens_whole(name):
    fit, written = hilbert.read(FIRST_RELEASE / name), json.loads((FIRST_RELEASE / "gaussian.json").read_text())
    del written["_axes"]
    assert {field: np.asarray(value).tolist() for field, value in fit._asdict().items()} == written
    assert fit.to_pandas("means").columns.tolist() == ["means[waiting]", "means[duration]"]


@pytest.mark.parametrize("suffix", ["json", "npz", "csv"])
def test_a_record_comes_back(tmp_path, suffix):
    hilbert.save(MODEL.ranked([0.3, -np.inf, 0.1]), file := tmp_path / f"r.{suffix}")
    order, v, inner = hilbert.read(str(file))
    assert (order.tolist(), v.tolist(), np.isnan(inner.lambda_)) == ([1, 2, 0], [0.3, -np.inf, 0.1], True)
    hilbert.save({"a": 2, "b": {"c": [1, 2]}}, file)
    assert (hilbert.read(file).a, hilbert.read(file).b.c.tolist()) == (2, [1, 2])


@pytest.mark.parametrize("suffix", ["json", "npz", "npy", "csv"])
@pytest.mark.parametrize("value", [0.1, [1.5, np.nan], [[1.5, 2], [3, 4]]], ids=range(3))
def test_a_tensor_comes_back(tmp_path, suffix, value):
    hilbert.save(value, tmp_path / f"r.{suffix}")
    assert_close(hilbert.read(tmp_path / f"r.{suffix}"), value)


def test_what_cannot_be_saved_is_said(tmp_path):
    with pytest.warns(UserWarning, match="no room for b"):
        hilbert.save(MODEL.same({"a": [1], "b": [1, 2]}), tmp_path / "r.csv")
    assert ".csv, .json" in refusal(hilbert.save, 1, tmp_path / "r.xlsx")
    assert "can be saved" in refusal(hilbert.save, MODEL.same, tmp_path / "r.json")
    assert [file.name for file in tmp_path.iterdir()] == ["r.csv"]


def test_a_series_with_one_cell_does_not_pass_for_a_scalar_in_a_whole_file(tmp_path, monkeypatch):
    shell = Shell(tmp_path, monkeypatch)
    shell.write("m.hb", "fn span(r) ↦ r.t − r.entry  fn ends(r) ↦ r.t  fn same(x) ↦ x")
    for text in "t,entry\n5,4\n6,\n7,\n", "t,entry\n5,4.0\n6,\n7,\n", "t,entry,w[kg]\n5,4.50,1\n6,,1\n7,,1\n":
        shell.write("t.csv", text)
        assert "one number or a series with gaps" in shell.refusal("span", "r=t.csv")
        assert shell.value("ends", "r=t.csv") == [5, 6, 7]
    shell.write("t.csv", 'entry\n4\n""\n""\n')
    assert "one number or a series with gaps" in shell.refusal("same", "x=t.csv")
    hilbert.save({"t": np.array([5, 6, 7]), "entry": 4.0}, "t.csv")
    assert shell.value("span", "r=t.csv") == [1, 2, 3]


def test_decimals_do_not_make_a_lone_cell_a_scalar(tmp_path, monkeypatch):
    shell = Shell(tmp_path, monkeypatch)
    shell.write("m.hb", "fn span(r) ↦ r.t − r.entry")
    shell.write("t.csv", "t,entry\n5.5,4.5\n6.5,\n")
    assert "one number or a series with gaps" in shell.refusal("span", "r=t.csv")
    hilbert.save({"t": [5.5, 6.5], "entry": 4.5}, "t.csv")
    assert shell.value("span", "r=t.csv") == [1, 2]
    shell.write("t.csv", "t,entry,size[]\n5.5,4.5,2.0\n6.5,,\n")
    assert (hilbert.read("t.csv").entry.shape, hilbert.read("t.csv").size) == ((2,), 2)


@pytest.mark.parametrize("suffix", ["json", "npz"])
@pytest.mark.parametrize("name", ["arima", "cox", "curves", "hmm", "own", "structural", "weibull"])
def test_a_result_of_the_second_release_opens_whole(tmp_path, name, suffix):
    hilbert.save(hilbert.read(SECOND_RELEASE / f"{name}.{suffix}"), tmp_path / "again.json")
    again, written = (
        json.loads(file.read_text()) for file in (tmp_path / "again.json", SECOND_RELEASE / f"{name}.json")
    )
    assert again == written


def test_fits_of_the_second_release_predict_as_they_did():
    right = json.loads((SECOND_RELEASE / "answers.json").read_text())
    cox, patient = hilbert.read(SECOND_RELEASE / "cox.npz"), {"age": 60, "rx": "Obs"}
    assert_close(SURVIVAL.coxPrediction(cox, patient, [365, 1826], strata="many").stdErr, right["cox"])
    assert_close(SURVIVAL.bandAt(hilbert.read(SECOND_RELEASE / "curves.json"), [365, 1826]).lower, right["curves"])
    for name in "arima", "structural":
        fit = hilbert.read(SECOND_RELEASE / f"{name}.json")
        ahead = hilbert.load("Prelude.TimeSeries").forecastSeries(fit, 2, {"law": [1, 1]})
        assert_close(ahead.mean, right[name])
        assert ahead.to_pandas().index[0] == pd.Timestamp("1985-01-01")


def test_labels_that_a_csv_file_would_merge_are_refused(tmp_path):
    result = hilbert.loads("fn f(g: labels, x) ↦ { g, x }").f([" a", "a"], [1, 2])
    with pytest.raises(hilbert.HilbertError, match="spaces"):
        hilbert.save(result, tmp_path / "labels.csv")
    hilbert.save(result, tmp_path / "labels.json")
    assert hilbert.read(tmp_path / "labels.json").g.tolist() == [" a", "a"] and len(list(tmp_path.iterdir())) == 1


def test_a_plain_array_is_headed_by_its_times_and_reads_back(tmp_path):
    fit, file = FIRST_RELEASE / "cox.json", tmp_path / "curves.csv"
    call = "coxSurvival", f"fit={fit}", "x=[[60, 1], [70, 0]]", "times=[180, 365]", "strata=2"
    printed = command("run", "Prelude.Survival", *call, "--out", str(file), "--engine", "numpy").out
    assert printed.splitlines()[1].split() == ["180", "365"]
    assert list(pd.read_csv(file)) == ["coxSurvival[180]", "coxSurvival[365]"]
    assert_close(hilbert.read(file), run(*call))
