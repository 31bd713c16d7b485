-- Which effects interact, and a plan that makes the most of those that do not.
--
-- A graph is {from, to}: the pairs of effects that have an entry in the Hessian.
open Prelude.Times

-- ── Limits ──

-- The most effects that may be dense: those that cross the largest factor, or interact with all the others.
-- >>> mostDense
-- 2000
def mostDense ≔ 2000

-- The most numbers in the Hessian's products, and the most updates in its sparse factor.
def _mostEntries ≔ 5e7

-- An effect is eliminated as a sparse one only if it has no more neighbours left than this.
def _mostNeighbours ≔ 64

def _checkSize(isWithin, n) ≔
  let most ≔ floor(min(mostDense, _mostEntries / n)) in
  require isWithin
    else "too many of these {n} effects interact: at most {most} may be dense, or cross the largest factor" in 1

-- ── Finding the graph ──

def _bits(words, width) ≔ [floor(word / 2^b) − 2 · floor(word / 2^(b + 1)) for b in range(width), word in words]

def _bitsIn(number) ≔ sum(2^range(53) ≤ number)

-- Berger's code for 1 … k: a number's bits, and then the count of its zeros. No union of two words is a word.
def _bergerCode(k) ≔
  let width ≔ _bitsIn(k), numbers ≔ 1 + range(k), blanks ≔ width − ones(width) @ _bits(numbers, width)
  in { words ≔ numbers + 2^width · blanks, base ≔ 2^width, width ≔ width + _bitsIn(width − 1) }

-- Marks each of the `members` with its own word, a bit to a probe. An effect that is reached by just one of them spells
-- that word back. One that is reached by several `isConfused`.
def _probed(reached, n, members: [k], listeners) ≔
  let { words, base, width } ≔ _bergerCode(k), bits ≔ _bits(words, width),
      marks ≔ [put(zeros(n), members, row) for row in bits], heard ≔ (2^range(width) @ reached(marks))[listeners],
      member ≔ min(max(heard − base · floor(heard / base) − 1, 0), k − 1), isClear ≔ heard = words[member]
  in { from ≔ listeners[which(isClear)], to ≔ members[member[which(isClear)]], isConfused ≔ heard > 0 ∧ ¬isClear }

def _joined(a, b) ≔ { from ≔ concatenate(a.from, b.from), to ≔ concatenate(a.to, b.to) }

def _kept(graph, mask) ≔ { from ≔ graph.from[which(mask)], to ≔ graph.to[which(mask)] }

-- Each pair once, with its smaller effect first, and in order.
def _tidied(graph, n) ≔
  let keys ≔ distinctValues(min(graph.from, graph.to) · n + max(graph.from, graph.to)), from ≔ floor(keys / n)
  in { from, to ≔ keys − n · from }

-- The graph of n effects, joined to a `known` one. `reached(marks)` says, for each row of marks, which effects have a
-- marked neighbour. The effects are dealt into ever more classes, until no two neighbours of one share a class. That
-- one is then settled, and by symmetry needs no more marks. Groups, nests and chains take O(log n) probes a class.
-- >>> interactions(marks ↦ marks @ [[1, 0, 1], [0, 1, 0], [1, 0, 1]] > 0, 3, { from ≔ zeros(0), to ≔ zeros(0) }).to
-- [0, 2, 1, 2]
def interactions(reached, n, known) ≔
  let deal(left, classes) ≔ select(4 · classes · _bitsIn(left / classes) ≥ left ∧ left ≤ mostDense, left, classes),
      search(unsettled, classes, class, isConfused, graph) ≔
        let left ≔ count(unsettled) in
        if left = 0 then _tidied(graph, n)
        else if class < classes ∧ ¬all(isConfused) then
          let found ≔ _probed(reached, n, unsettled[class + classes · range(ceil((left − class) / classes))], unsettled)
          in search(unsettled, classes, class + 1, isConfused ∨ found.isConfused, _joined(graph, found))
        else
          let rest ≔ unsettled[which(isConfused)] in
          require _checkSize(count(rest) ≤ mostDense ∨ classes < min(mostDense, _mostEntries / n), n) in
          search(rest, deal(count(rest), max(classes + 1, 2 · classes − 1)), 0, zeroed(rest), graph)
  in search(range(n), deal(n, 1), 0, zeros(n), _joined(known, { from ≔ range(n), to ≔ range(n) }))

-- ── Lists of lists ──

-- Where each of n lists begins and ends, if `owners` names the list of each item, in order.
def _lists(owners, n) ≔
  let lengths ≔ binned(owners, ones(owners), n), stop ≔ cumsum(lengths) in { start ≔ stop − lengths, stop, lengths }

-- Every `item` from start[k] up to stop[k], end to end, each with its `owner` k.
def _spans(start, stop) ≔
  let ends ≔ cumsum(stop − start), total ≔ sum(stop − start), owner ≔ cumsum(binned(ends, ones(ends), total))
  in { owner, item ≔ range(total) + (stop − ends)[owner] }

-- ── The order of elimination ──

def _degrees(graph, n) ≔ binned(concatenate(graph.from, graph.to), ones(2 · count(graph.from)), n)

-- Multiple minimum degree. Each round takes effects that have few neighbours, none of them taken, and joins up the
-- neighbours of each. If all have many, those with the most become dense. Gives each effect's `turn`, which is ∞ for a
-- dense one, and the graph with all that was `filled` in.
def _minimumDegree(graph, isDense: [n]) ≔
  let eliminate(graph, turn, filled, round) ≔
    let isLeft ≔ turn < 0, graph ≔ _kept(graph, isLeft[graph.from] ∧ isLeft[graph.to] ∧ graph.from ≠ graph.to),
        degree ≔ _degrees(graph, n), least ≔ minimum(select(isLeft, degree, ∞)) in
    require _checkSize(sum(turn = ∞) ≤ mostDense ∧ count(filled.from) ≤ _mostEntries, n) in
    if least = ∞ then { turn, filled }
    else if least > _mostNeighbours
    then eliminate(graph, select(isLeft ∧ degree · sum(isLeft) ≥ sum(degree), ∞, turn), filled, round)
    else
      let isFew ≔ isLeft ∧ degree ≤ min(2 · least + 1, _mostNeighbours), rank ≔ degree + uniform(round, range(n)),
          loser ≔ select(rank[graph.from] < rank[graph.to], graph.to, graph.from),
          isTaken ≔ isFew ∧ binned(loser, ones(loser), n) = 0,
          both ≔ _joined(graph, { from ≔ graph.to, to ≔ graph.from }), links ≔ _kept(both, isTaken[both.from]),
          links ≔ links[argsort(links.from)],
          { owner, item } ≔ _spans(positions(links.from) + 1, _lists(links.from, n).stop[links.from])
      in eliminate(_tidied(_joined(graph, { from ≔ links.to[owner], to ≔ links.to[item] }), n),
                   select(isTaken, round, turn), _joined(filled, links), round + 1)
  in eliminate(graph, select(isDense, ∞, −1), { from ≔ range(n), to ≔ range(n) }, 0)

-- The graph among the first k effects of an order, by their places in it.
def _renumbered(graph, order: [n], k) ≔
  let place ≔ put(zeros(n), order, range(n)), from ≔ place[graph.from], to ≔ place[graph.to]
  in _tidied(_kept({ from, to }, max(from, to) < k), k)

-- The slots of a triangular factor, and its updates: `target` loses `left` · `right` / `pivot`. It `isClosed` if each
-- target has a slot.
def _updates(slots, k) ≔
  let { start, stop, lengths } ≔ _lists(slots.from, k), keys ≔ slots.from · k + slots.to,
      isSmall ≔ maximum(lengths) ≤ _mostNeighbours + 1 ∧ sum(lengths²) ≤ 2 · _mostEntries, first ≔ positions(keys),
      { owner, item } ≔ _spans(first, select(isSmall ∧ slots.from < slots.to, stop[slots.from], first)),
      wanted ≔ slots.to[owner] · k + slots.to[item], target ≔ codesIn(keys, wanted)
  in { updates ≔ { target, left ≔ owner, right ≔ item, pivot ≔ start[slots.from[owner]] }, diagonal ≔ start, keys,
       isClosed ≔ isSmall ∧ all(keys[target] = wanted) }

-- ── Colours ──

-- One product gives the Hessian's columns for all the effects of a colour, added up. An entry is read in the row of its
-- earlier effect, so the later one may share its colour with no other neighbour of that. Each takes the least it can.
def _colours(graph, k) ≔
  let { start, stop } ≔ _lists(graph.from, k),
      both ≔ _joined(graph, _kept({ from ≔ graph.to, to ≔ graph.from }, graph.from < graph.to)),
      both ≔ both[argsort(both.from)], { owner, item } ≔ _spans(start[both.to], stop[both.to]),
      pairs ≔ { from ≔ both.from[owner], to ≔ graph.to[item] }, rivals ≔ _kept(pairs, pairs.from < pairs.to),
      lists ≔ _lists(rivals.from, k),
      paint(j, colour, seen, colours) ≔
        if j < 0 then colours
        else if seen ≥ lists.lengths[j] then paint(j − 1, 0, 0, put(colours, j, colour))
        else if colours[rivals.to[lists.start[j] + seen]] = colour then paint(j, colour + 1, 0, colours)
        else paint(j, colour, seen + 1, colours)
  in paint(k − 1, 0, 0, zeros(k))

-- Where each entry stands among the products: `first` in the row of its earlier effect, and `second` in that of its
-- later one, if no other is added to it there. Their mean keeps the slope of ln det H symmetric. Otherwise that slope
-- would lose twice as many digits beside a covariance that is nearly singular.
def _readings(row, column, colourOf: [n], colours) ≔
  let first ≔ colourOf[column] · n + row, mirror ≔ colourOf[row] · n + column,
      sharers ≔ binned(concatenate(first, select(row = column, −1, mirror)), ones(2 · count(row)), colours · n)
  in { first, second ≔ select(sharers[mirror] = 1, mirror, first) }

-- ── The plan ──

def _crowd ≔ 16

def _crowdShare ≔ 1 / 8

-- An effect is dense from the outset if it has a crowd of neighbours that is a good share of all the effects. If none
-- of those has fewer, as when the items of a test are many too, it is enough that they are dense.
def _isCrowded(graph, degree: [n]) ≔
  let { from, to } ≔ graph, busier ≔ select(degree[from] < degree[to], to, select(degree[to] < degree[from], from, −1))
  in degree > max(_crowd, _crowdShare · n) ∧ (binned(busier, ones(busier), n) > 0 ∨ degree = n − 1)

-- How to take and factor a Hessian that has this graph, which is as `interactions` gives it. The `sparse` effects are
-- eliminated in order, and leave the `dense` ones. The Hessian is found from its products with the rows of
-- `directions`. Groups, nests and chains fill nothing in if the effects with fewest neighbours go first, so that is
-- tried first. Effects of one `lane`, if it is not −1, have one colour. O(n log n) for those, and otherwise about the
-- factor's cost.
-- >>> planOf({ from ≔ [0, 0, 1, 2], to ≔ [0, 2, 1, 2] }, [−1, −1, −1]).directions
-- [[0, 1, 1], [1, 0, 0]]
def planOf(graph, lane: [n]) ≔
  let degree ≔ _degrees(graph, n) − 2, isDense ≔ _isCrowded(graph, degree) ∧ lane < 0,
      attempt(turn, filled, isLast) ≔
        let order ≔ argsort(turn), k ≔ sum(turn < ∞), slots ≔ _renumbered(filled, order, k),
            work ≔ _updates(slots, k) in
        if work.isClosed ∨ isLast then { order, k, slots, work, isLast }
        else let { turn, filled } ≔ _minimumDegree(graph, isDense) in attempt(turn, filled, 1),
      { order, k, slots, work, isLast } ≔ attempt(select(isDense, ∞, degree), graph, 0),
      entries ≔ if isLast then _renumbered(graph, order, k) else slots, sparse ≔ order[:k], dense ≔ order[k:],
      colours ≔ if all(lane < 0) then _colours(entries, k) else lane[sparse], shared ≔ max(maximum(colours) + 1, 0),
      colourOf ≔ put(put(zeros(n), sparse, colours), dense, shared + positions(dense)) in
  require _checkSize(work.isClosed ∧ n − k ≤ mostDense ∧ (shared + n − k) · n ≤ _mostEntries, n) in
  let row ≔ sparse[entries.from], column ≔ sparse[entries.to],
      { first, second } ≔ _readings(row, column, colourOf, shared) in
  { sparse, dense, directions ≔ [colourOf = c for c in range(shared + n − k)], colourOf,
    updates ≔ work.updates, diagonal ≔ work.diagonal, slots, links ≔ which(slots.from < slots.to),
    entries ≔ { slot ≔ if isLast then codesIn(work.keys, entries.from · k + entries.to) else positions(entries.from),
                row, column, first, second } }
