-- Finds points that are too high for a posterior with one mode, along rays from the centre of its draws.
--
-- Distances are in the draws' standard deviations. A mode that is s times as wide as the first is the higher of the two
-- in a ball, whose radius at the distance r is about s·√(r² + 9) or more. So the rays keep a fixed angle apart, and the
-- probes stand at r = 3·sinh(t), for equal steps of t.
open Prelude.Workings.Metric
open Prelude.Workings.Nuts

-- m directions: at equal angles, on Fibonacci's spiral, or past three coordinates at random.
def _allRound(m, n, seed) ≔
  let i ≔ range(m), angle ≔ 2 · π · (seed + i · select(n = 3, (sqrt(5) − 1) / 2, 1 / m)), up ≔ (2 · i + 1) / m − 1
  in if n > 3 then reshape(normals(seed, m · n), m, n) else transpose([cos(angle), sin(angle), up / sqrt(1 − up²)][:n])

-- The diagonal, and then the axes, up to m lines in all.
def _lines(m, n) ≔ [i = 0 ∨ i = j + 1 for i in range(min(m, n + 1)), j in range(n)]

def _bands ≔ 3

def _strideAfterFailure ≔ 16

-- A probe is suspect if its fall is too small by this share.
def _leastExcess ≔ 0.02

-- The suspects on some rays, which are staggered. A probe's `fall` is its depth over a normal's, both from a little
-- above the peak. Each band of distance may give three: the probe with the least fall; that with the least beside the
-- probe before it, which a long tail cannot hide; and the highest at which the density rises, which a plateau cannot.
def _fan(depths, reach, ways: [m, n], from, to, wanted) ≔
  let asinh(x) ≔ ln(x + sqrt(x² + 1)), steps ≔ _bands · ceil(wanted / _bands), stagger ≔ mod(sqrt(3) · range(m), 1),
      first ≔ asinh(from / 3), step ≔ (asinh(to / 3) − first) / steps,
      growth ≔ outer(exp(first + step · range(−1, steps)), exp(step · stagger)), distance ≔ 1.5 · (growth − 1 / growth),
      end ≔ [minimum(reach / abs(way)) for way in ways],
      distance ≔ [select(distance[k, i] < end[i], distance[k, i], 0 / 0) for k, i],
      offset ≔ reshape([distance[k, i] · ways[i, j] for i, k, j], size(distance), n),
      depth ≔ transpose(reshape(depths(offset, steps + 1, select(from = 0, 1, _strideAfterFailure)), m, steps + 1)),
      fall ≔ (2 · depth + 9) / (distance² + 9),
      rise ≔ (¬(depth[1:] ≥ depth[:steps] − _leastExcess)) · (1 + 1 / max(depth[1:], 1)),
      excess ≔ reshape(concatenate(1 − fall[1:], 1 − fall[1:] / fall[:steps], rise), 3 · _bands, steps / _bands · m),
      best ≔ einargmax("bi->b", select(excess > _leastExcess, excess, 0)),
      found ≔ [mod(b, _bands) · columns(excess) + best[b] for b if excess[b, best[b]] > _leastExcess]
  in offset[mod(found, m) · (steps + 1) + floor(found / m) + 1]

-- The start, 0 and the centre's mirror image. Then the two best of these in one coordinate alone, and the two best
-- exchanges of neighbouring coordinates, which lead to a mode whose labels are switched.
def _likelyPlaces(depths, frame, reach, start: [n], lines) ≔
  let { centre, whitened } ≔ frame, moves ≔ [start − centre, −centre, −2 · centre],
      best(offset) ≔
        offset[argsort(depths(offset, 1, 1) / (1 + squaredLengths(whitened(offset))))[:min(2, rows(offset))]],
      exchanges ≔ [(centre[k + 1] − centre[k]) · (lines[k + 1] − lines[k + 2]) for k in range(rows(lines) − 2)]
  in concatenate(moves, best(reshape([line · move for line in lines, move in moves], 3 · rows(lines), n)),
                 best(reshape([(abs(move) < reach) · move for move in exchanges], rows(lines) − 2, n)))

-- The near fan that goes all round, for 1, 2, 3 and more coordinates: its probes and its steps. With three it finds
-- a mode of a ninth of the width. With more, nothing affordable would. The far fans are coarser.
def _allRoundFans ≔ [[720, 45], [6300, 45], [14700, 21], [3000, 9]]

def _onTheAxes ≔ 3300

-- With many coordinates a fan has fewer probes, so that they hold only so many numbers.
def _mostEntries ≔ 100000

-- Offsets from `frame.centre` at which to look for other modes, within `reach` of it. `depths(offsets, steps, stride)`
-- gives how far the log density lies below the draws' peak. It takes up to 23,000 of them, times `effort`.
-- >>> let frame ≔ { centre ≔ [0], scale ≔ [1], offsets ≔ z ↦ z, whitened ≔ x ↦ x }
-- ... in round(maximum(suspects((x, steps, stride) ↦ min(x² / 2, 50 · (x − 5)²)[:, 0], frame, [99], [1], 1, 0)))
-- 5
def suspects(depths, frame, reach, start: [n], effort, seed) ≔
  let { scale, offsets, whitened } ≔ frame, affordable(probes) ≔ min(effort · probes, _mostEntries / n),
      [probes, steps] ≔ _allRoundFans[min(n, 4) − 1], ways(z) ≔ offsets([row / sqrt(row @ row) for row in z]),
      around(share) ≔ ways(_allRound(ceil(share · affordable(probes) / steps), n, seed)),
      lines ≔ _lines(2 + floor(affordable(_onTheAxes) / 6), n), axes ≔ ways(whitened([scale · line for line in lines])),
      axes ≔ concatenate(axes, −axes), fine ≔ affordable(_onTheAxes) / rows(axes)
  in concatenate(zeros(1, n), _likelyPlaces(depths, frame, reach, start, lines),
                 _fan(depths, reach, around(1), 0, 21, steps), _fan(depths, reach, around(1 / 4), 20, 1100, steps),
                 _fan(depths, reach, axes, 0, 21, min(fine, 150)),
                 _fan(depths, reach, axes, 20, max(maximum(reach / scale), 1100), fine / 2))
