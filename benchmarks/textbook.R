# Prints the processor time of R's first fit and of its best later one, and the log-likelihood, for a model of
# examples/Textbook.hb. The first fit includes loading its package.
name <- commandArgs(TRUE)[1]
rows <- read.csv(commandArgs(TRUE)[2], stringsAsFactors = TRUE)

predatorPrey <- function() {
  slopes <- function(t, z, k) list(z * c(k[1] - k[2] * z[2], k[4] * z[1] - k[3]))
  loss <- function(v) {
    z <- deSolve::ode(v[5:6], rows$year, slopes, v[1:4], rtol = 1e-8, atol = 1e-8)[, 2:3]
    -sum(dlnorm(as.matrix(rows[, 2:3]), log(z), rep(v[7:8], each = nrow(rows)), log = TRUE))
  }
  start <- log(c(0.5, 0.025, 0.8, 0.025, 30, 4, 0.5, 0.5))
  control <- list(parscale = rep(0.1, 8), fnscale = 10)
  -optim(start, function(u) loss(exp(u)), method = "BFGS", control = control, hessian = TRUE)$value
}

fit <- switch(name,
  ordinal = function() {
    logLik(MASS::polr(factor(satisfaction) ~ influence + type + contact, rows, weights = count, Hess = TRUE))
  },
  zeroInflated = function() logLik(pscl::zeroinfl(articles ~ . | mentor, rows, dist = "negbin")),
  tobit = function() {
    logLik(survival::survreg(survival::Surv(spending, spending > 0, type = "left") ~ ., rows, dist = "gaussian"))
  },
  multiState = function() {
    rates <- rbind(c(0, 0.25, 0, 0.25), c(0.17, 0, 0.17, 0.17), c(0, 0.25, 0, 0.25), 0)
    visits <- transform(rows, state = state + 1)
    logLik(msm::msm(state ~ years, patient, visits, rates, deathexact = 4, control = list(fnscale = 100)))
  },
  predatorPrey = predatorPrey,
  clusters = function() {
    suppressMessages(library(mclust))
    Mclust(rows, 2, "VVV", verbose = FALSE)$loglik
  },
  growth = function() {
    long <- data.frame(child = seq_len(nrow(rows)), sex = rows$sex, age = rep(c(8, 10, 12, 14), each = nrow(rows)))
    long$y <- unlist(rows[, -1])
    spread <- nlme::varIdent(form = ~ 1 | age)
    logLik(nlme::gls(y ~ sex * age, long, nlme::corSymm(form = ~ 1 | child), spread, method = "ML"))
  },
  kinetics = function() {
    rows$a <- rows$state == "treated"
    start <- list(V1 = 200, V2 = 160, K1 = 0.05, K2 = 0.05)
    found <- nls(rate ~ ifelse(a, V1, V2) * concentration / (ifelse(a, K1, K2) + concentration), rows, start)
    suppressMessages(confint(found))
    logLik(found)
  },
  extremes = function() logLik(evd::fgev(rows$level, prob = 0.01)),
  repeatedCounts = function() {
    found <- glm(seizures ~ treatment + log(baseline) + log(age), poisson, rows)
    sandwich::vcovCL(found, rows$patient, type = "HC0", cadjust = FALSE)
    logLik(found)
  }
)

seconds <- function(calls) sum(system.time(for (i in seq_len(calls)) fit(), gcFirst = FALSE)[1:2]) / calls
first <- seconds(1)
calls <- ceiling(0.1 / max(seconds(1), 1e-3))
cat(first, min(seconds(calls), seconds(calls)), fit())
