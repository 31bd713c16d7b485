-- Models from many fields, written with comprehensions and tables.
open Prelude.Statistics

-- The fewest insertions, deletions and substitutions that turn a into b.
fn editDistance(a: [n], b: [m]) ↦
  let D[i in range(n + 1), j in range(m + 1)] ≔
        if i = 0 then j else if j = 0 then i
        else min(D[i − 1, j] + 1, D[i, j − 1] + 1, D[i − 1, j − 1] + (a[i − 1] ≠ b[j − 1]))
  in D[n, m]

-- The score of the best alignment of two whole strings, by Needleman and Wunsch.
fn align(a: [n], b: [m], score, gap) ↦
  let F[i in range(n + 1), j in range(m + 1)] ≔
        if i = 0 ∨ j = 0 then −gap · (i + j)
        else max(F[i − 1, j − 1] + score[a[i − 1], b[j − 1]], F[i − 1, j] − gap, F[i, j − 1] − gap)
  in F[n, m]

-- The sum of squared residuals of an ARMA model.
fn arma(x, φ, θ) ↦
  let e[t] ≔ x[t] − sum(φ[k] · x[t − 1 − k] for k if k < t) − sum(θ[k] · e[t − 1 − k] for k if k < t) in sum(e²)

-- The log likelihood of a hidden semi-Markov model, in which state j lasts d + 1 steps with log chance stay[j, d].
fn semiMarkov(logEm: [T, S], logTr: [S, S], stay: [S, D]) ↦
  let total ≔ concatenate(zeros(1, S), cumsum(logEm)),
      s[t in range(T + 1)] ≔
        if t = 0 then { ends ≔ zeros(S), starts ≔ zeros(S) − ln(S) }
        else let ends ≔ [logSumExp(s[t − 1 − d].starts[j] + stay[j, d] + total[t, j] − total[t − 1 − d, j]
                                   for d in range(min(t, D))) for j in range(S)]
             in { ends, starts ≔ [logSumExp(ends[i] + logTr[i, j] for i) for j] }
  in logSumExp(s[T].ends)

-- Cluster centres after some rounds of Lloyd's method.
fn kMeans(x: [n, p], centres: [K, p], rounds) ↦
  if rounds = 0 then centres
  else let nearest ≔ [argmin([sum((x[i] − centres[k])²) for k]) for i]
       in kMeans(x, [[mean(x[i, c] for i if nearest[i] = k) for c] for k in range(K)], rounds − 1)

-- The last state of Elman's network.
fn recurrent(x: [T, p], W, U, b) ↦
  let h[t] ≔ tanh(U @ x[t] + b + (if t = 0 then zeroed(b) else W @ h[t − 1])) in h[T − 1]

def _garch(r: [T], ω, α, β) ≔
  let h[t in range(T)] ≔ if t = 0 then mean(r²) else ω + α · r[t − 1]² + β · h[t − 1]
  in −sum(ln(2 · π · h) + r² / h) / 2

-- The GARCH(1, 1) log likelihood of each row.
fn garchEach(series, ω, α, β) ↦ [_garch(r, ω, α, β) for r in series]

-- A Gaussian kernel density, at each point of the sample.
fn density(x, h) ↦ [mean(exp(−((x[i] − x[j]) / h)² / 2) for j) for i] / (h · sqrt(2 · π))

-- The potential energy of bodies that attract one another.
fn gravity(r, mass) ↦ −sum(mass[i] · mass[j] / sqrt(sum((r[i] − r[j])²)) for i, j if j < i)

-- How many points lie within a distance of each.
fn neighbours(x, radius) ↦ [count(j for j if sum((x[i] − x[j])²) < radius²) for i]

-- The standard deviation in each window.
fn rolling(x: [n], width) ↦ [let w ≔ x[t:t + width] in sqrt(mean((w − mean(w))²)) for t in range(n − width + 1)]

-- The lengths of all shortest paths, by Floyd and Warshall.
fn shortest(w: [n, n]) ↦
  let d[k in range(n + 1), i in range(n), j in range(n)] ≔
        if k = 0 then w[i, j] else min(d[k − 1, i, j], d[k − 1, i, k − 1] + d[k − 1, k − 1, j])
  in d[n]
