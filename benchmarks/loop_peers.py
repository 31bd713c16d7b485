"""The models of models/Loops.hb as plain loops, for numba."""

import math

import numba
import numpy as np


@numba.njit
def arma(x, ar, ma):
    e, total = np.zeros(len(x)), 0.0
    for t in range(max(len(ar), len(ma)), len(x)):
        mean = 0.0
        for k in range(len(ar)):
            mean += ar[k] * x[t - 1 - k]
        for k in range(len(ma)):
            mean += ma[k] * e[t - 1 - k]
        e[t] = x[t] - mean
        total += e[t] ** 2
    return total


@numba.njit
def alignment(a, b):
    table, best = np.zeros((len(a) + 1, len(b) + 1)), 0.0
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            match = table[i - 1, j - 1] + (2.0 if a[i - 1] == b[j - 1] else -1.0)
            table[i, j] = max(max(0.0, match), max(table[i - 1, j] - 1, table[i, j - 1] - 1))
            best = max(best, table[i, j])
    return best


@numba.njit
def cky(words, rules):
    n, symbols = words.shape
    chart = np.zeros((n + 1, n + 1, symbols))
    for i in range(n):
        chart[i, i + 1] = words[i]
    for width in range(2, n + 1):
        for i in range(n - width + 1):
            for k in range(i + 1, i + width):
                for a in range(symbols):
                    total = 0.0
                    for b in range(symbols):
                        for c in range(symbols):
                            total += rules[a, b, c] * chart[i, k, b] * chart[k, i + width, c]
                    chart[i, i + width, a] += total
    return chart[0, n]


@numba.njit
def particles(y, noise, offsets):
    n = noise.shape[1]
    h, moved, edges, total = np.zeros(n), np.empty(n), np.empty(n), 0.0
    for t in range(len(y)):
        weight = 0.0
        for i in range(n):
            moved[i] = 0.9 * h[i] + 0.3 * noise[t, i]
            weight += math.exp(-(moved[i] + y[t] ** 2 * math.exp(-moved[i])) / 2)
            edges[i] = weight
        j = 0
        for i in range(n):
            while edges[j] / weight < (i + offsets[t]) / n and j < n - 1:
                j += 1
            h[i] = moved[j]
        total += math.log(weight / n)
    return total


@numba.njit
def _posterior(x, y, coef):
    total = 0.0
    for i in range(len(x)):
        score = 0.0
        for j in range(len(coef)):
            score += x[i, j] * coef[j]
        total += y[i] * score - math.log1p(math.exp(score))
    return total - (coef**2).sum() / 2


@numba.njit
def metropolis(x, y, steps, u):
    coef, draws = np.zeros(x.shape[1]), np.empty(steps.shape)
    level = _posterior(x, y, coef)
    for t in range(len(steps)):
        proposal = coef + steps[t]
        new = _posterior(x, y, proposal)
        if math.log(u[t]) < new - level:
            coef, level = proposal, new
        draws[t] = coef
    return draws


@numba.njit
def lasso(x, y, penalty, sweeps):
    columns, coef, rest = np.ascontiguousarray(x.T), np.zeros(x.shape[1]), y.copy()
    for _ in range(sweeps):
        for j in range(len(coef)):
            scale = z = 0.0
            for i in range(len(y)):
                scale += columns[j, i] ** 2
                z += columns[j, i] * rest[i]
            z += scale * coef[j]
            new = (max(z - penalty, 0.0) + min(z + penalty, 0.0)) / scale
            change, coef[j] = new - coef[j], new
            for i in range(len(y)):
                rest[i] -= change * columns[j, i]
    return coef


@numba.njit
def _flow(s, i):
    infections = 0.3 * s * i
    return -infections, infections - 0.1 * i, 0.1 * i


@numba.njit
def epidemic(y, h, steps):
    s, i, r = y
    for _ in range(steps):
        a = _flow(s, i)
        b = _flow(s + h / 2 * a[0], i + h / 2 * a[1])
        c = _flow(s + h / 2 * b[0], i + h / 2 * b[1])
        d = _flow(s + h * c[0], i + h * c[1])
        s += h / 6 * (a[0] + 2 * b[0] + 2 * c[0] + d[0])
        i += h / 6 * (a[1] + 2 * b[1] + 2 * c[1] + d[1])
        r += h / 6 * (a[2] + 2 * b[2] + 2 * c[2] + d[2])
    return np.array([s, i, r])


@numba.njit
def heat(start, steps):
    u, new = start.copy(), start.copy()
    for _ in range(steps):
        for i in range(1, len(u) - 1):
            new[i] = u[i] + 0.25 * (u[i - 1] - 2 * u[i] + u[i + 1])
        u, new = new, u
    return u


@numba.njit
def queue(arrivals, services, start):
    free, waited = start.copy(), 0.0
    for i in range(len(arrivals)):
        server = 0
        for k in range(1, len(free)):
            if free[k] < free[server]:
                server = k
        begin = max(arrivals[i], free[server])
        free[server] = begin + services[i]
        waited += begin - arrivals[i]
    return waited


@numba.njit
def walk(first, targets, u):
    v, visits = 0, np.zeros(len(first) - 1)
    for draw in u:
        v = targets[first[v] + int(draw * (first[v + 1] - first[v]))]
        visits[v] += 1
    return visits


@numba.njit
def breadth_first(first, targets):
    distance, waiting = np.full(len(first) - 1, -1.0), np.zeros(len(first), np.int64)
    distance[0], head, tail = 0, 0, 1
    while head < tail:
        v = waiting[head]
        head += 1
        for edge in range(first[v], first[v + 1]):
            w = targets[edge]
            if distance[w] < 0:
                distance[w], waiting[tail] = distance[v] + 1, w
                tail += 1
    return distance


@numba.njit
def knapsack(weights, values, capacity):
    best = np.zeros(capacity + 1)
    for i in range(len(weights)):
        for c in range(capacity, weights[i] - 1, -1):
            best[c] = max(best[c], best[c - weights[i]] + values[i])
    return best[capacity]


@numba.njit
def option(last, up, strike):
    price, value = last.copy(), np.maximum(strike - last, 0.0)
    for n in range(len(price) - 1, 0, -1):
        for i in range(n):
            price[i] *= up
            value[i] = max(0.4999 * (value[i] + value[i + 1]), strike - price[i])
    return value[0]


@numba.njit
def elo(home, away, score, start):
    rating = start.copy()
    for g in range(len(score)):
        gain = 20 * (score[g] - 1 / (1 + math.exp((rating[away[g]] - rating[home[g]]) / 170)))
        rating[home[g]] += gain
        rating[away[g]] -= gain
    return rating


@numba.njit
def hawkes(t, base, jump, decay):
    excitement = total = 0.0
    for i in range(1, len(t)):
        excitement = math.exp(-decay * (t[i] - t[i - 1])) * (1 + excitement)
        total += math.log(base + jump * excitement)
    return total


@numba.njit
def seasonal(x, start):
    season, level, error = start.copy(), 0.0, 0.0
    for t in range(len(x)):
        k = t % len(season)
        miss = x[t] - level - season[k]
        season[k] += 0.1 * miss
        level += 0.2 * miss
        error += miss**2
    return error
