// Stochastic volatility for TMB. glmmTMB has no such model.
#include <TMB.hpp>

template <class Type> Type objective_function<Type>::operator()() {
  DATA_VECTOR(y);
  PARAMETER(mu);
  PARAMETER(log_sd);
  PARAMETER(atanh_phi);
  PARAMETER_VECTOR(h);
  Type sd = exp(log_sd), phi = tanh(atanh_phi);
  Type total = dnorm(h(0), Type(0), sd / sqrt(1 - phi * phi), true);
  for (int t = 1; t < y.size(); t++) total += dnorm(h(t), phi * h(t - 1), sd, true);
  for (int t = 0; t < y.size(); t++) total += dnorm(y(t), Type(0), exp((mu + h(t)) / 2), true);
  return -total;
}
