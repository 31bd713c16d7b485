-- The causes of competing risks, from the labels that users give them.
open Prelude.Times

-- A table of incidence has a column for every cause.
def _mostCauses ≔ 1000

-- The same labels, in a form that may be compared with numbers. Text then equals none of them.
def _besideNumbers(labels) ≔ max(labels, −1e308)

def _numbered(cause) ≔
  let most ≔ _mostCauses, numberOf(labels) ≔ max(codesIn(range(most + 1), _besideNumbers(labels)), 0) in
  require numberOf(cause) = _besideNumbers(cause)
    else "a cause is 0 for a censoring, or 1, 2, … {most}; for other labels, name the censoring, as in censored='alive'"
  in { number ≔ numberOf(cause), causes ≔ range(1, maximum(numberOf(cause)) + 1) }

def _named(cause, censored) ≔
  require ¬isMissing(cause) else "a label is missing" in
  let labels ≔ distinctValues(cause), censored ≔ reshape(censored, size(censored)),
      isSame ≔ [_besideNumbers(labels)[l] = censored[c] for l, c],
      absent ≔ maximum(censored[which(einsum("lc->c", isSame) = 0)]),
      isCause ≔ einsum("lc->l", isSame) = 0, causes ≔ sum(isCause), most ≔ _mostCauses in
  require absent = −∞
    else "censored is {absent}, but cause has no such label; if no row is censored, pass censored=[]" in
  require causes ≤ most else "cause has {causes} kinds of event, but the limit is {most}" in
  { number ≔ (isCause · cumsum(isCause))[codesIn(labels, cause)], causes ≔ labels[which(isCause)] }

-- The labels of the `causes`, and each row's `number`: 0 for a censoring, and else its cause's place among them, from
-- 1. `censored` has the labels that mean no event. Without it, the labels must be those numbers. O(n log n).
-- >>> causesOf([7, 9, 5, 7], 9)
-- { number ≔ [2, 0, 1, 2], causes ≔ [5, 7] }
def causesOf(cause: [n], censored?) ≔ if given(censored) then _named(cause, censored) else _numbered(cause)

-- Which rows failed of the cause `of`, which must be one that occurs. `number` is from causesOf. O(n).
-- >>> failuresOf([7, 9, 5, 7], [2, 0, 1, 2], 7)
-- [1, 0, 0, 1]
def failuresOf(cause: [n], number: [n], of: []) ≔
  let isIt ≔ _besideNumbers(cause) = of, first ≔ minimum(cause[which(number)]) in
  require any(number) else "cause holds no event" in
  require any(isIt) else "the cause {of} never occurs in cause; pass as `of` one that does, such as {first}" in
  require any(isIt · number) else "the cause {of} means a censoring; pass as `of` a kind of event, such as {first}"
  in isIt
