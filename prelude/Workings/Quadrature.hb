-- The workings of `integral`: Gauss's rule on panels that are halved until each is sure.
--
-- The range is cut at 0, and each piece {a, b} is stretched over the whole line of s, so that x nears each limit as
-- exp(−|s|) does. A power of x then falls exponentially, and every order of magnitude gets its share of the points.
-- A panel is {piece, from, to}: the number of its piece, and its ends in s.

-- ── Stretching a piece ──

-- The point x for s, and dx/ds there.
def _point(piece, s) ≔
  let { a, b } ≔ piece, isOpen ≔ b − a = ∞, width ≔ select(isOpen, 1, b − a),
      isFromEnd ≔ select(isOpen, a = −∞, s > 0), e ≔ exp(select(isFromEnd, −s, s)),
      share ≔ select(isOpen, 1, 1 / (1 + e)),
      distance ≔ width · e · share
  in { x ≔ select(isFromEnd, b − distance, a + distance), stretch ≔ distance · share }

-- The s of a point x.
def _place(piece, x) ≔ let { a, b } ≔ piece in ln(select(a = −∞, 1, x − a)) − ln(select(b = ∞, 1, b − x))

-- The panels stop this far from a limit of 0, and at the inverse of this on the way to an infinite one.
def _nearest ≔ 1e-100

-- They stop short of any other limit by this share of it.
def _nearestShare ≔ 2^−34

-- The s at which a piece's panels begin and end. The distance from a limit is a power of 2, so that x is exact there.
def _cuts(piece) ≔
  let { a, b } ≔ piece, limits ≔ [a, b], width ≔ b − a,
      gap ≔ 2^floor(ln(min(_nearestShare · abs(limits), 2^−20 · width)) / ln(2)),
      s ≔ select(limits = 0 ∨ abs(limits) = ∞, ln(_nearest), ln(gap / select(width = ∞, 1, width − gap)))
  in [s[0], −s[1]]

-- The first panels are narrowest around the middle of a piece, or for an endless one from 0.01 to 10,000. Their edges
-- are at no round numbers, where a kink would hide.
def _firstPanels(pieces) ≔
  let asinh(u) ≔ sign(u) · ln(abs(u) + sqrt(u² + 1)), sinh(u) ≔ (exp(u) − exp(−u)) / 2,
      isOpen ≔ pieces.b − pieces.a = ∞, counts ≔ select(isOpen, 128, 64), spread ≔ select(isOpen, 6, 1),
      centre ≔ select(isOpen, select(pieces.a = −∞, −3, 3), 0.07), cuts ≔ [_cuts(piece) for piece in pieces],
      reach ≔ asinh([(cuts[p, side] − centre[p]) / spread[p] for p, side]),
      piece ≔ indices(range(sum(counts)) ≥ counts[0]),
      edges ≔ [let p ≔ piece[i], share ≔ (i − p · counts[0] + side) / counts[p]
               in select(share = side, cuts[p, side],
                         centre[p] + spread[p] · sinh(reach[p, 0] + share · (reach[p, 1] − reach[p, 0])))
               for side in range(2), i]
  in { piece, from ≔ edges[0], to ≔ edges[1] }

-- ── One panel ──

-- Gauss and Legendre's rule of 15 points on [−1, 1].
def _nodes ≔
  let half ≔ [0.20119409399743451, 0.3941513470775634, 0.5709721726085388, 0.7244177313601701, 0.8482065834104272,
              0.9372733924007058, 0.9879925180204854]
  in concatenate(−reversed(half), [0], half)

def _weights ≔
  let half ≔ [0.1984314853271116, 0.1861610000155622, 0.16626920581699398, 0.13957067792615444, 0.10715922046717141,
              0.0703660474881084, 0.030753241996117203]
  in concatenate(reversed(half), [0.2025782419255613], half)

-- The weights that give, at t, the polynomial through the nodes.
def _towards(t) ≔ let w ≔ (1 − 2 · fmod(range(15), 2)) · sqrt((1 − _nodes²) · _weights) / (t − _nodes) in w / sum(w)

def _rounding ≔ 2^−53

def _places(from, to) ≔ concatenate([from], from + (to − from) / 2 · (1 + _nodes), [to])

-- The polynomial through the nodes misses the values at a panel's two ends by this much.
def _miss(v) ≔ abs(_towards(1) @ v[1:16] − v[16]) + abs(_towards(−1) @ v[1:16] − v[0])

-- A narrow peak may lie between the nodes, but the `relief` of f's formula dips towards it as ln(distance²) does. So
-- there the relief is no polynomial, and is not flat. Seen from near by, it is concave, as it is not at a pole or a jump.
def _dip ≔ { leastMiss ≔ 0.01, leastDepth ≔ 2, leastBend ≔ 0.25, nearAfter ≔ 5, finestShare ≔ 1e-13 }

def _hasDip(relief, x, halvings) ≔
  let t ≔ _places(−1, 1), slopes ≔ (relief[1:] − relief[:16]) / (t[1:] − t[:16]),
      bends ≔ 2 · (slopes[:15] − slopes[1:]) / (t[2:] − t[:15]) in
  _miss(relief) > _dip.leastMiss ∧ maximum(relief) − minimum(relief) > _dip.leastDepth
    ∧ (halvings < _dip.nearAfter ∨ sum(bends > _dip.leastBend) > 3) ∧ x[16] − x[0] > _dip.finestShare · abs(x[0])

-- A panel's integral as `value`, and that of |f| as `mass`. Its `noise` is what the rounding of s and x does. Where f
-- has no value it counts as 0, and the panel `isLost`.
def _measured(f, piece, from, to, halvings) ≔
  let half ≔ (to − from) / 2, s ≔ _places(from, to), { x, stretch } ≔ _point(piece, s),
      { value, relief, isZero } ≔ orElse([landmarks(f, point) for point in x],
                                         { value ≔ x + 0 / 0, relief ≔ zeroed(x), isZero ≔ zeroed(x) }),
      isLost ≔ ¬(abs(value · stretch) < ∞), y ≔ select(isLost, 0, value), g ≔ y · stretch in
  { value ≔ half · (_weights @ g[1:16]), mass ≔ half · (_weights @ abs(g[1:16])), error ≔ half · _miss(g),
    noise ≔ _rounding · sum(abs(y[1:] − y[:16]) · (abs(x) + abs(s) · stretch)[1:]),
    hasDip ≔ _hasDip(relief, x, halvings), isZero ≔ isZero[0], isLost ≔ any(isLost) }

-- ── Choosing the panels ──

-- A panel is sure if its error is below this share of the integral of |f|.
def _tolerance ≔ 1e-10

-- An integral is refused if the errors that remain add up to more than this share.
def _mostDoubt ≔ 1e-6

-- A panel with less than this share adds nothing.
def _negligible ≔ 1e-14

def _mostPanels ≔ 30000

def _mostHalvings ≔ 60

-- More dips than this come from a formula that swings for ever, and are not followed.
def _mostDips ≔ 1000

def _neighbours(v: [n]) ≔ max(concatenate([0], v[:n − 1]), concatenate(v[1:], [0]))

-- Halves the panels that are not sure, or all of them while f has been 0 everywhere for no known reason.
def _refined(f, pieces) ≔
  let refine(panels, depth, parents, isNew, known) ≔
    let found ≔ [if isNew[i] then _measured(f, pieces[panels.piece[i]], panels.from[i], panels.to[i], depth[i])
                 else known[parents[i]] for i in positions(parents)],
        n ≔ count(parents), scale ≔ sum(found.mass),
        isUnsure ≔ (found.error > _tolerance · scale + 16 · found.noise ∨ (found.hasDip ∧ sum(found.hasDip) ≤ _mostDips))
                   ∧ ¬found.isLost ∧ depth < _mostHalvings,
        isSplit ≔ isUnsure ∨ (scale = 0 ∧ ¬any(found.isZero ∨ isUnsure)) in
    if ¬any(isSplit) ∨ n + sum(isSplit) > _mostPanels then { panels, depth, found }
    else
      let slots ≔ which(reshape([[1, split] for split in isSplit], 2 · n)), parents ≔ floor(slots / 2),
          isSecond ≔ slots ≠ 2 · parents, isNew ≔ isSplit[parents], { piece, from, to } ≔ panels[parents],
          middle ≔ (from + to) / 2 in
      refine({ piece, from ≔ select(isSecond, middle, from), to ≔ select(isNew ∧ ¬isSecond, middle, to) },
             depth[parents] + isNew, parents, isNew, found),
      first ≔ _firstPanels(pieces), none ≔ zeroed(first.from)
  in refine(first, none, none, none + 1,
            { value ≔ none, mass ≔ none, error ≔ none, noise ≔ none, hasDip ≔ none, isZero ≔ none, isLost ≔ none })

-- Three points from the cut at one `side` of a piece inwards: {s, x, stretch}. Each is four times as far from the
-- limit.
def _tailPoints(piece, side) ≔
  let inwards ≔ 1 − 2 · side, distances ≔ exp(inwards · _cuts(piece)[side]) · [1, 4, 16],
      s ≔ inwards · ln(distances / select(piece.b − piece.a = ∞, 1, 1 − (distances − distances[0]))),
      { x, stretch } ≔ _point(piece, s)
  in { s, x, stretch }

-- What lies beyond the cut, if f goes on as the power of x that it follows there: {value, doubt, size}. The doubt comes
-- from the same guess made further in.
def _tail(f, piece, side) ≔
  let { s, x, stretch } ≔ _tailPoints(piece, side), g ≔ orElse([f(point) for point in x], 0 / 0 + x) · stretch,
      rates ≔ ln(g[1:] / g[:2]) / abs(s[1:] − s[:2]), guesses ≔ g[0] / rates
  in { value ≔ guesses[0], doubt ≔ select(rates[0] > 1e-4, abs(guesses[1] − guesses[0]) / rates[0], ∞),
       size ≔ abs(g[0]) }

def _pieces(a, b) ≔ let n ≔ 1 + (a < 0 < b) in { a ≔ [a, 0][:n], b ≔ [0, b][2 − n:] }

-- f must have a value wherever |s| is below this. Beyond that, it may overflow once it has died away.
def _interior ≔ 14

-- If half a million points find nothing but 0, that is believed only of a range up to this wide.
def _widestBlank ≔ 1000

-- Stops the call with f's own error at one of these points, or else says where it has no value.
def _refusal(f, points) ≔
  let values ≔ [f(x) for x in points], i ≔ argmax(select(isMissing(values), ∞, abs(values))), x ≔ points[i],
      y ≔ values[i]
  in require 0 else "there is no integral, since f(x) is {y} at x = {x}" in 1

-- The integral of f from a to b, where a < b, and the mesh that found it: {value, mesh}. It refuses what it is not sure
-- of.
-- >>> adaptiveIntegral(x ↦ 1 / sqrt(x), 0, 4).value
-- 4
def adaptiveIntegral(f, a: [], b: []) ≔
  let pieces ≔ _pieces(a, b), { panels, depth, found } ≔ _refined(f, pieces),
      scale ≔ sum(found.mass), isZero ≔ any(found.isZero),
      centres ≔ (panels.from + panels.to) / 2, { isLost } ≔ found, matters ≔ found.mass > _negligible · scale,
      isInterior ≔ abs(centres) < _interior ∧ (pieces.b − pieces.a)[panels.piece] < ∞,
      isEnclosed ≔ cumsum(matters) > 0 ∧ reversed(cumsum(reversed(matters))) > 0 ∧ abs(centres) < _interior,
      isHole ≔ isLost ∧ (isInterior ∨ matters ∨ _neighbours(matters) ∨ (scale = 0 ∧ ¬isZero) ∨ isEnclosed),
      h ≔ argmax(isHole) in
  require (if any(isHole) then _refusal(f, _point(pieces[panels.piece[h]], _places(panels.from[h], panels.to[h])).x)
           else 1) in
  require scale > 0 ∨ isZero ∨ b − a ≤ _widestBlank
    else "f(x) was 0 at every point tried from {a} to {b}; if it has a narrow peak, give limits close around it" in
  let ends ≔ range(2 · count(pieces.a)), piece ≔ floor(ends / 2), side ≔ ends − 2 · piece,
      tails ≔ [_tail(f, pieces[piece[e]], side[e]) for e], hasTail ≔ _negligible · scale < tails.size < ∞,
      tailDoubts ≔ select(hasTail ∧ (tails.doubt < ∞ ∨ tails.size ≥ _tolerance · scale), tails.doubt, 0),
      hasTail ≔ hasTail ∧ tails.doubt < ∞, worst ≔ argmax(tailDoubts),
      limit ≔ [pieces.a, pieces.b][side[worst], piece[worst]],
      doubts ≔ select(isLost, 0, max(found.error − 16 · found.noise, found.noise / 4)), i ≔ argmax(doubts),
      place ≔ _point(pieces[panels.piece[i]], centres[i]).x in
  require sum(tailDoubts) ≤ _mostDoubt · scale
    else "the integral diverges towards {limit}, or converges there too slowly to be found" in
  require sum(doubts) ≤ _mostDoubt · scale < ∞
    else "the integral does not settle near x = {place}: it diverges, or f swings too fast; split it at a singularity" in
  let isKept ≔ ¬isLost ∧ (found.mass > _negligible² · scale ∨ isInterior ∨ isZero) in
  { value ≔ sum(found.value) + sum(select(hasTail, tails.value, 0)),
    mesh ≔ { panels ≔ panels[which(isKept)], depth ≔ depth[which(isKept)], tails ≔ { piece, side }[which(hasTail)] } }

-- ── Derivatives ──

-- x, with no derivative. Free.
-- >>> let x ≔ 3 in ∂ (x · held(x)) / ∂ x
-- 3
def held(x) ≔ withDerivative(x, _ ↦ 0)

-- A jump of this share of f, or of its slope, is more than rounding.
def _leastJump ≔ 1e-6

-- A jump in f that matters has had its panel halved this often.
def _jumpDepth ≔ 12

-- Closes in on the greatest change of f or its slope between two points: {left, right, bend, isKink, isTorn}. `bend` is
-- the jump in the slope at a kink, and f is torn at a jump or a cusp.
def _break(f, from, to) ≔
  let width ≔ to − from, finest ≔ max(2^−24 · width, 2^−46 · max(abs(from), abs(to))),
      change(u, v) ≔ abs(v[1] − u[1]) / width + abs(v[2] − u[2]),
      -- A point is [x, f(x), f′(x)]. The first two turns look at the ends, and the rest off centre, lest x be a kink.
      narrow(turn, u, v, first) ≔
        let x ≔ select(turn = 0, from, select(turn = 1, to, u[0] + 0.4871 · (v[0] − u[0]))), y ≔ f(x),
            m ≔ [x, y, ∂ y / ∂ x],
            isLeft ≔ turn = 1 ∨ (turn > 1 ∧ change(u, m) > change(m, v)), u ≔ select(isLeft, u, m),
            v ≔ select(isLeft, m, v),
            first ≔ select(turn = 1, change(u, v), first), persists ≔ change(u, v) > first / 4 in
        if turn = 0 ∨ (persists ∧ v[0] − u[0] > finest) then narrow(turn + 1, u, v, first)
        else { u, v, persists, turn, hasGrown ≔ change(u, v) > 8 · first },
      { u, v, persists, turn, hasGrown } ≔ narrow(0, zeros(3), zeros(3), 0), [gap, rise, bend] ≔ v − u,
      [_, height, steepness] ≔ max(abs(u), abs(v)),
      isJump ≔ abs(rise) > _leastJump · height + 4 · gap · steepness in
  { left ≔ u[0], right ≔ v[0], bend, isTorn ≔ persists ∧ (isJump ∨ hasGrown),
    isKink ≔ persists ∧ turn > 5 ∧ ¬isJump ∧ ¬hasGrown ∧ abs(bend) > _leastJump · steepness }

-- Where a mesh takes f, as one list of points `x`, each with its `piece` and `weight`. First come the panels' nodes,
-- with a panel that has a kink cut there. Then come pairs of points: one for each tail, `spacings` apart in s, and one
-- around each kink, whose slope jumps by `bends`.
def _samples(f, pieces, mesh) ≔
  let { piece, from, to } ≔ mesh.panels, n ≔ count(piece), owners ≔ pieces[piece],
      lefts ≔ _point(owners, from).x, rights ≔ _point(owners, to).x,
      -- The last span to search is the one across 0, between the pieces.
      across ≔ which(piece[1:] ≠ piece[:n − 1]),
      spans ≔ { from ≔ concatenate(lefts, rights[across]), to ≔ concatenate(rights, lefts[across + 1]) },
      breaks ≔ [_break(f, span.from, span.to) for span in spans], { left, right } ≔ breaks[range(n)],
      isTorn ≔ breaks.isTorn ∧ concatenate(mesh.depth ≥ _jumpDepth, ones(across)),
      tear ≔ select(argmax(isTorn) < n, breaks.left[argmax(isTorn)], 0) in
  require ¬any(isTorn)
    else "f jumps or has a cusp at x = {tear}; to take the integral's derivative, split it in two at that point" in
  -- A power of the distance from a limit looks like a kink from afar.
  let isClear ≔ min(left − owners.a, owners.b − right) > 100 · (right − left),
      kinks ≔ which(breaks.isKink ∧ concatenate(isClear, ones(across))), cut ≔ which(breaks.isKink[:n] ∧ isClear),
      places ≔ _place(owners[cut], left[cut]),
      panels ≔ { piece ≔ concatenate(piece, piece[cut]), from ≔ concatenate(from, places),
                 to ≔ concatenate(put(to, cut, places), to[cut]) },
      nodes ≔ [let { piece, from, to } ≔ panel, half ≔ (to − from) / 2,
                   { x, stretch } ≔ _point(pieces[piece], from + half · (1 + _nodes))
               in { x, weight ≔ half · _weights · stretch, piece ≔ piece + zeros(15) } for panel in panels],
      tails ≔ [_tailPoints(pieces[end.piece], end.side) for end in mesh.tails], flat(m) ≔ reshape(m, size(m)),
      pairs ≔ concatenate(mesh.tails.piece, concatenate(piece, zeroed(across))[kinks]) in
  { x ≔ concatenate(flat(nodes.x), flat(tails.x[:, :2]), flat([[breaks.left[k], breaks.right[k]] for k in kinks])),
    weight ≔ concatenate(flat(nodes.weight), flat(tails.stretch[:, :2]), ones(2 · count(kinks))),
    piece ≔ concatenate(flat(nodes.piece), flat([[p, p] for p in pairs])),
    spacings ≔ abs(tails.s[:, 1] − tails.s[:, 0]), bends ≔ breaks.bend[kinks] }

-- The integral on a `mesh` that `adaptiveIntegral` chose, in a form whose first and second derivatives are right. The
-- points move with the limits. As a kink moves off its cut, the triangle between the two branches is added.
-- >>> let f(x) ≔ abs(x − 1) in integralOnMesh(f, 0, 3, adaptiveIntegral(f, 0, 3).mesh)
-- 2.5
def integralOnMesh(f, a: [], b: [], mesh) ≔
  let pieces ≔ _pieces(a, b), fixed ≔ held(pieces),
      { x, weight, piece, spacings, bends } ≔ held(_samples(f, fixed, mesh)),
      moved(limits, at) ≔ select(abs(at) < ∞, limits − at, 0), width ≔ fixed.b − fixed.a,
      growth ≔ select(width < ∞, (moved(pieces.b, fixed.b) − moved(pieces.a, fixed.a)) / width, 0),
      shift ≔ select(fixed.a = −∞, moved(pieces.b, fixed.b), moved(pieces.a, fixed.a)),
      along ≔ x − select(width < ∞, fixed.a, 0)[piece],
      g ≔ [f(point) for point in x + shift[piece] + growth[piece] · along] · weight · (1 + growth[piece]),
      t ≔ count(spacings), n ≔ count(x) − 2 · (t + count(bends)),
      ofTails ≔ n + 2 · range(t), ofKinks ≔ n + 2 · (t + positions(bends)) in
  sum(g[:n]) + sum(g[ofTails] · spacings / ln(g[ofTails + 1] / g[ofTails]))
  + sum((g[ofKinks + 1] − g[ofKinks])² / (2 · bends))
