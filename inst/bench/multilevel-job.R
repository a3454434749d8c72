# Two multilevel logistic regressions with 20 predictors and persons of very unequal size.

multilevel_job <- function(name, scale = 1) {
  set.seed(1)
  rows <- 250000 * scale
  persons <- c(crossed = 10000, slopes = 2000)[[name]] * scale
  sites <- 200 * scale
  x <- matrix(rnorm(rows * 20), rows, dimnames = list(NULL, paste0("x", 1:20)))
  person <- c(seq_len(persons), sample(persons, rows - persons, TRUE, 1 / seq_len(persons)))
  site <- sample(sites, rows, TRUE)
  intercepts <- rnorm(persons)
  eta <- x[, 1] - x[, 2] / 2 - 0.5 + intercepts[person] + if (name == "crossed") {
    rnorm(sites, 0, 0.5)[site]
  } else {
    (0.15 * intercepts + rnorm(persons, 0, sqrt(0.25 - 0.15^2)))[person] * x[, 1]
  }
  terms <- c(crossed = "(1 | person) + (1 | site)", slopes = "(1 + x1 | person)")[[name]]
  list(
    data = data.frame(y = rbinom(rows, 1, plogis(eta)), person, site, x),
    formula = reformulate(c(colnames(x), terms), "y")
  )
}

time_multilevel <- function(job, device, ...) {
  prior <- gpubase::gpu_prior(0, 1)
  seconds <- system.time(fit <- gpubase::gpu_logit_fit(
    job$formula, job$data, method = "nuts", prior = prior, prior_intercept = prior,
    prior_sd = prior, seed = 1, device = device, ...
  ))[["elapsed"]]
  ess <- min(fit$convergence[, "ess_bulk"])
  data.frame(
    device, rows = nrow(job$data), seconds, ess = round(ess),
    ess_per_second = signif(ess / seconds, 3), rhat = round(max(fit$convergence[, "rhat"]), 4),
    divergent = sum(fit$sampler[, , "divergent__"]), passes = fit$passes,
    pass_us = round(1e6 * fit$seconds / fit$passes)
  )
}
