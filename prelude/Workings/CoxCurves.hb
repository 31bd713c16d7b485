-- The curves that a fit from Workings.Cox predicts. The entry points are in Prelude.Survival.
open Prelude.Workings.Inference
open Prelude.Workings.Regression

-- For each subject at each time: the cumulative hazard H = exp(x·β)·Σ dΛ, over the moments of its stratum up to that
-- time. It is NaN past the stratum's `lastTime`, or else past its last event, unless nobody can have survived.
-- The baseline is summed once for each stratum that is used.
def _cumulativeHazard(baseline, coef: [p], x: [m, p], times: [k], strata?, lastTime?) ≔
  let code ≔ strataOf(baseline.strata, m, strata), used ≔ distinctValues(code), own ≔ codesIn(used, code),
      error ≔ roundingError(times, baseline.time), reach ≔ { label ≔ baseline.strata[used], until ≔ times + error },
      logΛ ≔ _logSumUpTo(baseline, reach, baseline.logHazard), η ≔ x @ coef,
      H ≔ [exp(η[i] + logΛ[own[i], τ]) for i, τ],
      last ≔ if given(lastTime) then lastTime[used]
             else [maximum(baseline.time[e] for e if baseline.stratum[e] = s) for s in reach.label],
      isKnown ≔ [times[τ] − error[τ] ≤ last[own[i]] for i, τ] ∨ exp(−H) = 0
  in { H ≔ select(isKnown, H, 0 / 0), logΛ, reach, own }

-- ln Σ exp(logs) over the moments so far, for each stratum and time of `reach`.
def _logSumUpTo(baseline, reach, logs) ≔
  let { stratum, time } ≔ baseline, { label, until } ≔ reach
  in [logSumExp(logs[e] for e if stratum[e] = label[s] ∧ time[e] ≤ until[τ]) for s, τ]

-- The m×k curves exp(−H) that Survival's coxSurvival gives, from a fit's baseline and coefficients, and the last time
-- that it saw in each stratum. O(m·p + (m·k + n) log n).
-- >>> coxCurves({ time ≔ [1], stratum ≔ [0], strata ≔ [0], logHazard ≔ [0] }, [1], [[0]], [0, 1], 0)
-- [[1, 0.367879]]
def coxCurves(baseline, coef: [p], x: [m, p], times: [k], strata?, lastTime?) ≔
  exp(−_cumulativeHazard(baseline, coef, x, times, strata, lastTime).H)

-- The curves and bands that Survival's coxPrediction gives. The variance of ln H is Tsiatis's:
--   Σ var(dΛ) / (Σ dΛ)² + (x − x̄)ᵀ·V·(x − x̄), where x̄ is the mean of x under the steps dΛ so far.
-- For a robust fit the first term is the jackknife's, and the baseline's covariance with the coefficients is added.
-- O(m·k·p² + (m·k + n)·p·log n).
-- >>> coxBands({ coef ≔ [0], covariance ≔ [[1]],
-- ...            baseline ≔ { time ≔ [1], stratum ≔ [0], strata ≔ [0], logHazard ≔ [0] },
-- ...            workings ≔ { mean ≔ [[0]], logVariance ≔ [0], lastTime ≔ [1] } }, [[0]], [1], 0.95).stdErr
-- [[0.367879]]
def coxBands(fit, x: [m, p], times: [k], level: [], strata?) ≔
  let { baseline, workings } ≔ fit, { mean } ≔ workings,
      { H, logΛ, reach, own } ≔ _cumulativeHazard(baseline, fit.coef, x, times, strata, workings.lastTime),
      ofBaseline ≔ exp(_logSumUpTo(baseline, reach, workings.logVariance) − 2 · logΛ),
      -- Above its least, a column has a logarithm, and so its mean can be taken without overflow.
      least ≔ [minimum(mean[e, a] for e) for a],
      meanOf(v) ≔ exp(_logSumUpTo(baseline, reach, baseline.logHazard + ln(v)) − logΛ),
      above ≔ [meanOf(mean[:, a] − least[a]) for a in range(p)],
      gap ≔ [x[i, a] − least[a] − above[a, own[i], τ] for i, τ, a],
      ofCoef ≔ [sum(gap[i, τ, a] · fit.covariance[a, b] · gap[i, τ, b] for a, b) for i, τ],
      byJackknife(jackknife) ≔
        let last ≔ max([maximum(e for e if baseline.stratum[e] = s ∧ baseline.time[e] ≤ until)
                        for s in reach.label, until in reach.until], 0)[own]
        in jackknife.variance[last] + 2 · einsum("ita,ita->it", gap, jackknife.covariance[last]),
      variance ≔ ofCoef + (if ¬given(workings.jackknife) then ofBaseline[own]
                           else if fit.robust then byJackknife(workings.jackknife) else ofBaseline[own]),
      { estimate, stdErr, lower, upper } ≔ logLogBand(−H, H · sqrt(max(variance, 0)), level)
  in { survival ≔ estimate, stdErr, lower, upper, times, _coordinates ≔ "times" }
