-- Models from many fields, each written as a definition that calls itself.
open Prelude.Distributions

-- The sum of squared residuals of an ARMA model.
def _residuals(t, x, φ, θ, e) ≔
  if t ≥ count(x) then e
  else let mean ≔ sum(φ · x[t − 1 − positions(φ)]) + sum(θ · e[t − 1 − positions(θ)])
       in _residuals(t + 1, x, φ, θ, put(e, t, x[t] − mean))

fn arma(x, φ, θ) ↦ sum(_residuals(max(count(φ), count(θ)), x, φ, θ, zeroed(x))²)

-- The best local alignment of two strings, by Smith and Waterman.
def _alignRow(i, j, a, b, H) ≔
  if j > count(b) then H
  else let match ≔ H[i − 1, j − 1] + (if a[i − 1] = b[j − 1] then 2 else −1)
       in _alignRow(i, j + 1, a, b, put(H, i, j, max(max(0, match), max(H[i − 1, j] − 1, H[i, j − 1] − 1))))

def _align(i, a, b, H) ≔ if i > count(a) then H else _align(i + 1, a, b, _alignRow(i, 1, a, b, H))

fn alignment(a: [n], b: [m]) ↦ maximum(_align(1, a, b, zeros(n + 1, m + 1)))

-- The probability of a sentence under a grammar in Chomsky's normal form.
def _splits(k, i, j, rules, chart, total) ≔
  if k ≥ j then total
  else _splits(k + 1, i, j, rules, chart, total + einsum("abc,b,c->a", rules, chart[i, k], chart[k, j]))

def _spans(width, i, n, rules, chart) ≔
  if width > n then chart
  else if i + width > n then _spans(width + 1, 0, n, rules, chart)
  else let inside ≔ _splits(i + 1, i, i + width, rules, chart, zeros(rows(rules)))
       in _spans(width, i + 1, n, rules, put(chart, i, i + width, inside))

def _words(i, words, chart) ≔ if i = rows(words) then chart else _words(i + 1, words, put(chart, i, i + 1, words[i]))

fn cky(words: [n, K], rules: [K, K, K]) ↦ _spans(2, 0, n, rules, _words(0, words, zeros(n + 1, n + 1, K)))[0, n]

-- A bootstrap particle filter for stochastic volatility, with systematic resampling.
def _ancestors(i, j, edges, offset, chosen) ≔
  if i = count(edges) then chosen
  else if edges[j] < (i + offset) / count(edges) ∧ j < count(edges) − 1 then _ancestors(i, j + 1, edges, offset, chosen)
  else _ancestors(i + 1, j, edges, offset, put(chosen, i, j))

fn particles(y, noise: [T, N], offsets, t ≔ 0, h ≔ zeros(N), total ≔ 0) ↦
  if t = T then total
  else let moved ≔ 0.9 · h + 0.3 · noise[t], w ≔ exp(−(moved + y[t]² · exp(−moved)) / 2),
           chosen ≔ _ancestors(0, 0, cumsum(w) / sum(w), offsets[t], zeros(N))
       in particles(y, noise, offsets, t + 1, moved[chosen], total + ln(sum(w) / N))

-- Random-walk Metropolis for a logistic regression.
def _posterior(X, y, β) ≔ let η ≔ apply(X, β) in sum(y · η − ln1p(exp(η))) − sum(β²) / 2

def _chain(t, X, y, steps, u, β, level, draws) ≔
  if t ≥ rows(steps) then draws
  else let proposal ≔ β + steps[t], new ≔ _posterior(X, y, proposal)
       in if ln(u[t]) < new − level then _chain(t + 1, X, y, steps, u, proposal, new, put(draws, t, proposal))
          else _chain(t + 1, X, y, steps, u, β, level, put(draws, t, β))

fn metropolis(X: [n, p], y, steps, u) ↦ _chain(0, X, y, steps, u, zeros(p), _posterior(X, y, zeros(p)), zeroed(steps))

-- The lasso, by coordinate descent.
def _descend(sweeps, j, X, λ, β, r) ≔
  if sweeps = 0 then β
  else if j = count(β) then _descend(sweeps − 1, 0, X, λ, β, r)
  else let x ≔ X[:, j], scale ≔ sum(x²), z ≔ sum(x · r) + scale · β[j], new ≔ (max(z − λ, 0) + min(z + λ, 0)) / scale
       in _descend(sweeps, j + 1, X, λ, put(β, j, new), r − (new − β[j]) · x)

fn lasso(X: [n, p], y, λ, sweeps) ↦ _descend(sweeps, 0, X, λ, zeros(p), y)

-- An epidemic, by the classical Runge–Kutta method.
def _flow(y) ≔ let infections ≔ 0.3 · y[0] · y[1] in [−infections, infections − 0.1 · y[1], 0.1 · y[1]]

fn epidemic(y, h, steps) ↦
  if steps = 0 then y
  else let a ≔ _flow(y), b ≔ _flow(y + h / 2 · a), c ≔ _flow(y + h / 2 · b), d ≔ _flow(y + h · c)
       in epidemic(y + h / 6 · (a + 2 · b + 2 · c + d), h, steps − 1)

-- Heat along a rod whose ends are held.
fn heat(u: [n], steps) ↦
  if steps = 0 then u
  else let inner ≔ slice(u, 1, n − 1), bend ≔ slice(u, 0, n − 2) − 2 · inner + slice(u, 2, n)
       in heat(concatenate(concatenate([u[0]], inner + 0.25 · bend), [u[n − 1]]), steps − 1)

-- The total wait in a queue with several servers.
fn queue(arrivals, services, free, i ≔ 0, waited ≔ 0) ↦
  if i = count(arrivals) then waited
  else let server ≔ argmax(−free), start ≔ max(arrivals[i], free[server])
       in queue(arrivals, services, put(free, server, start + services[i]), i + 1, waited + (start − arrivals[i]))

-- How often a random walk on a graph visits each vertex.
fn walk(first, targets, u, t ≔ 0, v ≔ 0, visits ≔ zeros(count(first) − 1)) ↦
  if t = count(u) then visits
  else let next ≔ targets[first[v] + floor(u[t] · (first[v + 1] − first[v]))]
       in walk(first, targets, u, t + 1, next, put(visits, next, visits[next] + 1))

-- Distances from vertex 0, breadth first.
def _search(edge, last, level, first, targets, waiting, distance) ≔
  if edge < last then
    let w ≔ targets[edge]
    in if distance[w] < 0
       then _search(edge + 1, last, level, first, targets, concatenate(waiting, [w]), put(distance, w, level))
       else _search(edge + 1, last, level, first, targets, waiting, distance)
  else if count(waiting) = 0 then distance
  else let v ≔ waiting[0]
       in _search(first[v], first[v + 1], distance[v] + 1, first, targets, slice(waiting, 1, count(waiting)), distance)

fn breadthFirst(first, targets) ↦ _search(0, 0, 0, first, targets, [0], put(zeros(count(first) − 1) − 1, 0, 0))

-- The most value that fits in a knapsack.
def _pack(i, c, weights, values, best) ≔
  if i = count(weights) then best
  else if c < weights[i] then _pack(i + 1, count(best) − 1, weights, values, best)
  else _pack(i, c − 1, weights, values, put(best, c, max(best[c], best[c − weights[i]] + values[i])))

fn knapsack(weights, values, capacity) ↦ _pack(0, capacity, weights, values, zeros(capacity + 1))[capacity]

-- An American put on a binomial tree.
def _rollBack(value, price, up, strike) ≔
  let n ≔ count(value) − 1
  in if n = 0 then value[0]
     else let earlier ≔ slice(price, 0, n) · up, held ≔ 0.4999 · (slice(value, 0, n) + slice(value, 1, n + 1))
          in _rollBack(max(held, strike − earlier), earlier, up, strike)

fn option(price, up, strike) ↦ _rollBack(max(strike − price, 0), price, up, strike)

-- Players' ratings after a list of games, by Elo's rule.
fn elo(home, away, score, rating, g ≔ 0) ↦
  if g = count(score) then rating
  else let a ≔ home[g], b ≔ away[g], gain ≔ 20 · (score[g] − 1 / (1 + exp((rating[b] − rating[a]) / 170))),
           raised ≔ put(rating, a, rating[a] + gain)
       in elo(home, away, score, put(raised, b, raised[b] − gain), g + 1)

-- The log likelihood of a self-exciting process.
fn hawkes(t, μ, α, β, i ≔ 1, excitement ≔ 0, total ≔ 0) ↦
  if i ≥ count(t) then total
  else let now ≔ exp(−β · (t[i] − t[i − 1])) · (1 + excitement)
       in hawkes(t, μ, α, β, i + 1, now, total + ln(μ + α · now))

-- Seasonal exponential smoothing, by Holt and Winters.
fn seasonal(x, season: [m], t ≔ 0, level ≔ 0, error ≔ 0) ↦
  if t = count(x) then error
  else let k ≔ t − m · floor(t / m), miss ≔ x[t] − level − season[k]
       in seasonal(x, put(season, k, season[k] + 0.1 · miss), t + 1, level + 0.2 · miss, error + miss²)
