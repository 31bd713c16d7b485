-- Entry points for the scalar Kalman filter, Kaplan–Meier and Cox.

open Prelude.Sequences

fn filteredLevel(zs, f, q, r, x0, p0) ↦ kalman(zs, f, q, r, x0, p0)
fn survivalCurve(t, d) ↦ survival(t, d)
fn coxCoefficients(k, r, t, d, x) ↦ coxFit(k, r, t, d, x)
fn coxGradient(t, d, x, b) ↦ coxScore(t, d, x, b)
fn coxObjective(t, d, x, b) ↦ coxLogPartial(t, d, x, b)
