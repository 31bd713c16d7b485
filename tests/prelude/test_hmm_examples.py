import re
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT, assert_close, dataset
from scipy import stats

import hilbert

EXAMPLES = ROOT / "examples"


def printed(script, *arguments):
    command = [sys.executable, EXAMPLES / script, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=300).stdout


def test_earthquakes_prints_the_published_fit():
    assert printed("earthquakes.py").startswith("rates 13.134 19.713 29.710\nlog-likelihood -328.527\n1900-1904 quiet")


def test_old_faithful_prefers_three_states():
    output = printed("old_faithful.py")
    assert "3 states: log-likelihood -1183.677" in output  # the best of 40 runs of hmmlearn 0.3.3
    assert "state 2:" in output


def test_a_family_of_ones_own_reaches_a_maximum_of_scipys_density():
    waits, own = dataset("geyser")["waiting"], hilbert.load(EXAMPLES / "OwnFamily.hb")
    fit = own.fitWald(waits, 2)

    def score(means, shapes):
        table = stats.invgauss.logpdf(waits[:, None], means / shapes, scale=shapes)
        return own.logLikelihood(table, fit.transition, fit.start)

    assert_close(score(*fit.emission), fit.logLikelihood)
    for nudge in np.vstack([np.eye(4), -np.eye(4)]).reshape(8, 2, 2):
        assert score(*fit.emission * (1 + 0.002 * nudge)) < fit.logLikelihood
    assert f"log-likelihood {fit.logLikelihood:.3f}" in printed("own_family.py")


@pytest.fixture(params=["local cluster", "given scheduler"])
def cluster_options(request):
    distributed = pytest.importorskip("dask.distributed")
    if request.param == "local cluster":
        yield []
        return
    with distributed.LocalCluster(
        n_workers=2, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        yield ["--scheduler", cluster.scheduler_address]


def test_training_on_dask_equals_training_in_one_process(tmp_path, cluster_options):
    rng = np.random.default_rng(0)
    corpus = [rng.integers(1, 27, length) for length in rng.integers(0, 30, 12)]
    for name, part in {"a": corpus[:3], "b": corpus[3:], "blank": [[]]}.items():
        lines = ["".join(chr(ord("a") - 1 + symbol) for symbol in line) for line in part]
        (tmp_path / f"{name}.txt").write_text("\n".join(lines) + "\n")
    output = printed("dask_training.py", tmp_path / "*.txt", "--epochs", 4, *cluster_options)

    hmm, scores = hilbert.load(EXAMPLES / "DaskTraining.hb"), []
    model = hmm.firstModel(2, 27)
    for _ in range(4):
        model, score = hmm.baumWelchEpoch(model, corpus)
        scores.append(score)
    assert_close(re.findall(r"log-likelihood (\S+)", output), scores, atol=1e-6)
