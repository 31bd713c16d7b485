"""The models of models/Formulas.hb as plain loops, for numba."""

import math

import numba
import numpy as np


@numba.njit
def edit_distance(a, b):
    row, above = np.empty(len(b) + 1), np.arange(len(b) + 1.0)
    for i in range(1, len(a) + 1):
        row[0] = i
        for j in range(1, len(b) + 1):
            row[j] = min(above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] != b[j - 1]))
        row, above = above, row
    return above[-1]


@numba.njit
def align(a, b, score, gap):
    table = np.empty((len(a) + 1, len(b) + 1))
    table[0], table[:, 0] = -gap * np.arange(len(b) + 1), -gap * np.arange(len(a) + 1)
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            match = table[i - 1, j - 1] + score[a[i - 1], b[j - 1]]
            table[i, j] = max(match, table[i - 1, j] - gap, table[i, j - 1] - gap)
    return table[-1, -1]


@numba.njit
def arma(x, ar, ma):
    e, total = np.empty(len(x)), 0.0
    for t in range(len(x)):
        rest = x[t]
        for k in range(min(t, len(ar))):
            rest -= ar[k] * x[t - 1 - k]
        for k in range(min(t, len(ma))):
            rest -= ma[k] * e[t - 1 - k]
        e[t] = rest
        total += rest**2
    return total


@numba.njit
def _log_sum(terms):
    top, total = -np.inf, 0.0
    for term in terms:
        top = max(top, term)
    for term in terms:
        total += math.exp(term - top)
    return top + math.log(total)


@numba.njit
def semi_markov(log_em, log_tr, stay):
    (steps, states), longest = log_em.shape, stay.shape[1]
    total, starts = np.zeros((steps + 1, states)), np.full((steps + 1, states), -math.log(states))
    ends, terms = np.empty(states), np.empty(max(states, longest))
    for t in range(1, steps + 1):
        for j in range(states):
            total[t, j] = total[t - 1, j] + log_em[t - 1, j]
            for d in range(min(t, longest)):
                terms[d] = starts[t - 1 - d, j] + stay[j, d] + total[t, j] - total[t - 1 - d, j]
            ends[j] = _log_sum(terms[: min(t, longest)])
        for j in range(states):
            for i in range(states):
                terms[i] = ends[i] + log_tr[i, j]
            starts[t, j] = _log_sum(terms[:states])
    return _log_sum(ends)


@numba.njit
def k_means(x, centres, rounds):
    for _ in range(rounds):
        totals, counts = np.zeros(centres.shape), np.zeros((len(centres), 1))
        for i in range(len(x)):
            nearest, least = 0, np.inf
            for k in range(len(centres)):
                distance = 0.0
                for c in range(x.shape[1]):
                    distance += (x[i, c] - centres[k, c]) ** 2
                if distance < least:
                    nearest, least = k, distance
            counts[nearest, 0] += 1
            for c in range(x.shape[1]):
                totals[nearest, c] += x[i, c]
        centres = totals / counts
    return centres


@numba.njit
def recurrent(x, feedback, feed, bias):
    h, new = np.zeros(len(bias)), np.empty(len(bias))
    for t in range(len(x)):
        for i in range(len(h)):
            total = bias[i]
            for j in range(x.shape[1]):
                total += feed[i, j] * x[t, j]
            for j in range(len(h)):
                total += feedback[i, j] * h[j]
            new[i] = math.tanh(total)
        h, new = new, h
    return h


@numba.njit
def garch_each(series, base, shock, memory):
    result = np.empty(len(series))
    for k, r in enumerate(series):
        h = total = 0.0
        for value in r:
            h += value**2 / len(r)
        for value in r:
            total += math.log(2 * math.pi * h) + value**2 / h
            h = base + shock * value**2 + memory * h
        result[k] = -total / 2
    return result


@numba.njit
def density(x, h):
    result = np.zeros(len(x))
    for i in range(len(x)):
        for other in x:
            result[i] += math.exp(-(((x[i] - other) / h) ** 2) / 2)
    return result / (len(x) * h * math.sqrt(2 * math.pi))


@numba.njit
def gravity(r, mass):
    energy = 0.0
    for i in range(len(r)):
        for j in range(i):
            square = 0.0
            for c in range(r.shape[1]):
                square += (r[i, c] - r[j, c]) ** 2
            energy -= mass[i] * mass[j] / math.sqrt(square)
    return energy


@numba.njit
def neighbours(x, radius):
    result = np.zeros(len(x))
    for i in range(len(x)):
        for j in range(len(x)):
            square = 0.0
            for c in range(x.shape[1]):
                square += (x[i, c] - x[j, c]) ** 2
            result[i] += square < radius**2
    return result


@numba.njit
def rolling(x, width):
    result = np.empty(len(x) - width + 1)
    for t in range(len(result)):
        mean = square = 0.0
        for k in range(t, t + width):
            mean += x[k]
        for k in range(t, t + width):
            square += (x[k] - mean / width) ** 2
        result[t] = math.sqrt(square / width)
    return result


@numba.njit
def shortest(w):
    d = w.copy()
    for k in range(len(d)):
        for i in range(len(d)):
            for j in range(len(d)):
                d[i, j] = min(d[i, j], d[i, k] + d[k, j])
    return d
