"""Cases of Hmm.hb and Lifetimes.hb that are small enough to check on paper."""

from pathlib import Path

import numpy as np

import hilbert

HERE = Path(__file__).parent
hmm, lifetimes = hilbert.load(HERE / "Hmm.hb"), hilbert.load(HERE / "Lifetimes.hb")

symbols = np.eye(2)[[0, 1, 0]]
emission = np.array([[0.9, 0.1], [0.2, 0.8]])
model = symbols @ emission.T, [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4]
study = [1, 2, 3, 4, 5, 6], [1, 1, 1, 1, 1, 1], [[1], [1], [0], [1], [0], [0]]
beta = lifetimes.coxCoefficients(200, 0.1, *study)

figures = {
    "forward": hmm.forwardVector(*model),
    "likelihood": hmm.likelihoodOf(*model),
    "logLikelihood": hmm.logLikelihoodOf(*model),
    "posteriors": hmm.statePosteriors(*model),
    "reEmission": hmm.emissionsRefit(*model, symbols),
    "viterbi": hmm.viterbiScores(*model),
    "bestOdds": hmm.bestOdds(*model),
    "lastState": hmm.bestFinal(*model),
    "one measurement": lifetimes.filteredLevel([2], f=1, q=0, r=1, x0=0, p0=1),
    "three measurements": lifetimes.filteredLevel([1, 2, 3], f=1, q=0, r=1, x0=0, p0=1e6),
    "survival": lifetimes.survivalCurve([3, 1, 4, 2, 5, 2], [1, 1, 0, 1, 0, 1]),
    "coefficient": beta,
    "score": lifetimes.coxGradient(*study, beta),
    "logPartial": lifetimes.coxObjective(*study, beta),
    "logPartial b=0": lifetimes.coxObjective(*study, [0]),
}
for name, value in figures.items():
    print(name, "=", (np.round(value, 6) + 0.0).tolist())
