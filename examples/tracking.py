"""Tracking in two dimensions with sensor dropouts. The data are simulated, so the true path is known."""

from pathlib import Path

import numpy as np

import hilbert

STEPS, DT, PUSH, NOISE = 2000, 0.5, 0.2, 5.0

random = np.random.default_rng(1)
pushes = random.normal(0, PUSH, (STEPS, 2))
speeds = np.cumsum(pushes * DT, axis=0)
truth = np.cumsum(speeds * DT - pushes * DT**2 / 2, axis=0)

fixes = truth + random.normal(0, NOISE, truth.shape)
fixes[random.random(fixes.shape) < 0.2] = np.nan  # each sensor drops out by itself
fixes[1000:1040] = np.nan  # and both do in a tunnel

track = hilbert.load(Path(__file__).parent / "Tracking.hb").track(fixes, DT, PUSH, NOISE)

miss = track.positions - truth
print(f"simulated: {STEPS} steps, {np.isnan(fixes).mean():.0%} of the coordinates missing")
print(f"error of the fixes: {np.sqrt(np.nanmean((fixes - truth) ** 2)):.2f}")
print(f"error of the track: {np.sqrt(np.mean(miss**2)):.2f}")
print(f"standard error: {np.median(track.stdErr):.2f} as a rule, {track.stdErr[1020, 0]:.2f} in the tunnel")
print(f"truth within the 95% band: {np.mean(abs(miss) < 1.96 * track.stdErr):.1%}")
