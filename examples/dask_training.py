"""Baum–Welch on a Dask cluster, over text files with one sequence to a line. Needs the `dask` extra.

The corpus stays on the workers. Each epoch sends them the model, and adds up the expected counts that they send back.
"""

import argparse
import re
from pathlib import Path
from typing import Any

import dask.bag
import numpy as np
from dask.distributed import Client

import hilbert

HERE = Path(__file__).parent
ALPHABET = " abcdefghijklmnopqrstuvwxyz"
hmm = hilbert.load(HERE / "DaskTraining.hb")


def encoded(line: str) -> Any:
    return np.array([ALPHABET.index(letter) for letter in " ".join(re.findall("[a-z]+", line.lower()))])


def train(corpus: dask.bag.Bag, model: Any, epochs: int) -> tuple[Any, list[float]]:
    """The trained model, and the log-likelihood before each epoch."""
    corpus, count, scores = corpus.persist(), hmm.hmmCounts, []
    for _ in range(epochs):
        counts = corpus.map_partitions(lambda part, model=model: [count(model, list(part))])
        model, score = hmm.hmmUpdate(model, counts.fold(hmm.hmmAddCounts).compute())
        scores.append(score)
    return model, scores


def connected(scheduler: str | None) -> Client:
    if scheduler:
        return Client(scheduler)
    return Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    manual = [str(HERE.parent / "docs" / "*.md")]
    parser.add_argument("files", nargs="*", default=manual, help="paths or globs that the workers can read")
    parser.add_argument("--scheduler", help="the address of a running scheduler; without it, a local cluster")
    parser.add_argument("--states", type=int, default=2)
    parser.add_argument("--epochs", type=int, default=60)
    options = parser.parse_args()

    with connected(options.scheduler):
        corpus = dask.bag.read_text(options.files, blocksize="16MB", encoding="utf-8").map(encoded)
        model, scores = train(corpus, hmm.firstModel(options.states, len(ALPHABET)), options.epochs)
    for epoch, score in enumerate(scores):
        print(f"epoch {epoch}: log-likelihood {score:.6f}")
    for state in range(options.states):
        print(f"state {state}:", repr("".join(np.array(list(ALPHABET))[hmm.owners(model) == state])))


if __name__ == "__main__":
    main()
