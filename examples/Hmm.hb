-- Entry points for hidden Markov models with given emission likelihoods.

open Prelude.Sequences

fn likelihoodOf(em, tr, p0) ↦ seqLikelihood(em, tr, p0)
fn logLikelihoodOf(em, tr, p0) ↦ seqLogLikelihood(em, tr, p0)
fn forwardVector(em, tr, p0) ↦ forward(em, tr, p0)
fn statePosteriors(em, tr, p0) ↦ posteriors(em, tr, p0)
fn emissionsRefit(em, tr, p0, o) ↦ reEmission(em, tr, p0, o)
fn viterbiScores(em, tr, p0) ↦ viterbi(em, tr, p0)
fn bestFinal(em, tr, p0) ↦ lastState(em, tr, p0)
fn bestOdds(em, tr, p0) ↦ bestPathOdds(em, tr, p0)
