-- Likelihoods of users' own, for benchmarks/fits.py.
open Prelude.Kalman
open Prelude.Optimize
open Prelude.TimeSeries

fn logistic(x: [n, p], y) ↦ maximumLikelihood(β ↦ let η ≔ x @ β in sum(y · η − ln1p(exp(η))), zeros(p))

-- A level and a slope that both wander.
def _trendScore(v, y) ≔
  kalmanFilter(y, [[1, 1], [0, 1]], [[1, 0]], diagonal([v.level, v.slope]), [[v.noise]], [0, 0], diagonal([∞, ∞]))
    .logLikelihood

fn trend(y) ↦ maximumLikelihood(_trendScore, { noise ≔ 1000, level ≔ 1000, slope ≔ 1000 }, y, atLeast ≔ 0)

-- Logistic regression with a ridge, on rows that each name a few of many features.
fn sparse(features: [n, k], y, p: []) ↦
  maximize(β ↦ let η ≔ [sum(β[row]) for row in features] in sum(y · η − ln1p(exp(η))) − sum(β²) / 2, zeros(p))

fn airlines(all: [N, T]) ↦ [fitArima(y, [0, 1, 1], [0, 1, 1], 12).logLikelihood for y in all]
