# Usage: Rscript random_effects.R FOLDER CASE…
# Writes each case's data to FOLDER/CASE.csv, and prints each peer's name, seconds and log-likelihood.
suppressMessages({library(lme4); library(glmmTMB)})
arguments <- commandArgs(TRUE)
folder <- arguments[1]

covariates <- function(formula, data) unname(model.matrix(formula, data))
with_errors <- function(fit) { vcov(fit); logLik(fit) }
in_glmmTMB <- function(formula, family) function(d) with_errors(glmmTMB(formula, d, family = family))
normal <- function(formula) {
  list(lme4 = function(d) with_errors(lmer(formula, d, REML = FALSE)), glmmTMB = in_glmmTMB(formula, gaussian))
}
general <- function(formula, family) {
  list(lme4 = function(d) with_errors(glmer(formula, d, family)), glmmTMB = in_glmmTMB(formula, family))
}
two_way <- normal(y ~ (1 | a) + (1 | b))

case_of <- function(name) switch(name,
  Dyestuff = list(with(Dyestuff, data.frame(y = Yield, a = Batch)), normal(y ~ (1 | a))),
  sleepstudy = list(with(sleepstudy, data.frame(y = Reaction, a = Subject, z = Days)), normal(y ~ z + (z | a))),
  Penicillin = list(with(Penicillin, data.frame(y = diameter, a = plate, b = sample)), two_way),
  cbpp = list(with(cbpp, data.frame(y = incidence, n = size, x = covariates(~period, cbpp), a = herd)),
              general(cbind(y, n - y) ~ x.2 + x.3 + x.4 + (1 | a), binomial)),
  discoveries = list(data.frame(y = c(discoveries), time = factor(1:100), series = 1),
                     list(glmmTMB = in_glmmTMB(y ~ ar1(time + 0 | series), poisson))),
  logistic = {
    a <- rep(1:2000, each = 20)
    z <- rnorm(40000)
    y <- rbinom(40000, 1, plogis(rnorm(2000, -0.5)[a] + rnorm(2000, 1, 0.5)[a] * z))
    list(data.frame(y, a = factor(a), z), list(glmmTMB = in_glmmTMB(y ~ z + (z | a), binomial)))
  },
  volatility = {
    file.copy("benchmarks/volatility.cpp", folder)
    TMB::compile(file.path(folder, "volatility.cpp"), "-O2 -g0")
    dyn.load(TMB::dynlib(file.path(folder, "volatility")))
    in_TMB <- function(d) {
      start <- list(mu = 0, log_sd = log(0.5), atanh_phi = 0, h = 0 * d$y)
      model <- TMB::MakeADFun(list(y = d$y), start, random = "h", DLL = "volatility", silent = TRUE)
      best <- nlminb(model$par, model$fn, model$gr)
      TMB::sdreport(model)
      -best$objective
    }
    list(data.frame(y = exp(c(filter(rnorm(20000, 0, 0.2), 0.97, "recursive")) / 2) * rnorm(20000)), list(TMB = in_TMB))
  },
  crossed = {
    a <- sample(3000, 30000, TRUE)
    b <- sample(300, 30000, TRUE)
    list(data.frame(y = rnorm(3000)[a] + rnorm(300)[b] + rnorm(30000), a = factor(a), b = factor(b)), two_way["lme4"])
  }
)

for (name in arguments[-1]) {
  set.seed(1)
  case <- case_of(name)
  write.csv(case[[1]], file.path(folder, paste0(name, ".csv")), row.names = FALSE)
  for (peer in names(case[[2]])) {
    runs <- c()
    for (run in 1:3) {
      seconds <- c()
      while (sum(seconds) < 0.15) {
        used <- system.time(value <- suppressWarnings(case[[2]][[peer]](case[[1]])), gcFirst = FALSE)
        seconds <- c(seconds, used[["user.self"]] + used[["sys.self"]])
      }
      runs <- c(runs, min(seconds))
    }
    cat("timed", name, peer, median(runs), format(c(value), digits = 15), "\n")
  }
}
