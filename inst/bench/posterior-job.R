# The Bayesian logistic regression that posterior.R and stan.R time, and how a run is scored.

make_job <- function(rows) {
  set.seed(1)
  x <- matrix(rnorm(rows * 20), rows)
  data.frame(y = rbinom(rows, 1, plogis(3 * x[, 1] - 2 * x[, 2] + 1)), x)
}

sample_job <- function(data, device) {
  prior <- gpubase::gpu_prior(0, 1)
  seconds <- system.time(gcFirst = FALSE, fit <- gpubase::gpu_logit_fit(
    y ~ ., data,
    method = "nuts", prior = prior, prior_intercept = prior, seed = 1, device = device
  ))[["elapsed"]]
  list(seconds = seconds, draws = as.array(fit), pass_us = 1e6 * fit$seconds / fit$passes)
}

# Every sampler's draws get the same estimator. `shift` checks them: the furthest that a posterior
# mean lies from the maximum-likelihood estimate, in standard errors.
score <- function(name, run, data) {
  ess <- min(apply(run$draws, 3, posterior::ess_bulk))
  maximum <- summary(gpubase::gpu_logit_fit(y ~ ., data, device = "cpu"))$coefficients
  data.frame(
    run = name, rows = nrow(data), seconds = round(run$seconds, 3), ess = round(ess),
    ess_per_second = signif(ess / run$seconds, 4),
    pass_us = if (is.null(run$pass_us)) NA else round(run$pass_us, 1),
    shift = round(max(abs(colMeans(run$draws, dims = 2) - maximum[, 1]) / maximum[, 2]), 2)
  )
}
