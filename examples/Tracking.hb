-- A target in the plane, pushed about by random accelerations. Its state is (east, north, east speed, north speed).
open Prelude.Kalman
open Prelude.LinearAlgebra

-- Positions and their standard errors, from `fixes` taken dt apart. NaN marks a coordinate that dropped out. `push` and
-- `noise` are the standard deviations of the acceleration and of a fix.
fn track(fixes: [T, 2], dt: [], push: [], noise: []) ↦
  let F ≔ [[1, 0, dt, 0], [0, 1, 0, dt], [0, 0, 1, 0], [0, 0, 0, 1]],
      G ≔ [[dt² / 2, 0], [0, dt² / 2], [dt, 0], [0, dt]],
      H ≔ [[1, 0, 0, 0], [0, 1, 0, 0]],
      Q ≔ push² · G @ transpose(G),
      { means, covariances } ≔ kalmanSmooth(fixes, F, H, Q, noise² · identity(2), zeros(4), diagonal([∞, ∞, ∞, ∞]))
  in { positions ≔ means[:, :2], stdErr ≔ [sqrt(covariances[t, i, i]) for t, i in range(2)] }
