# The Bayesian logistic regression that posterior.R and stan.R time, and how a run is scored.

# `draw` gives the standard normal predictors.
make_job <- function(rows, draw = rnorm) {
  set.seed(1)
  x <- setNames(replicate(20, draw(rows), FALSE), paste0("X", 1:20))
  data.frame(y = rbinom(rows, 1, plogis(3 * x[[1]] - 2 * x[[2]] + 1)), x)
}

sample_job <- function(data, device, method = "nuts", precision = "auto", ...) {
  prior <- gpubase::gpu_prior(0, 1)
  start <- Sys.time()
  fit <- gpubase::gpu_logit_fit(
    y ~ ., data,
    method = method, prior = prior, prior_intercept = prior, seed = 1, device = device,
    precision = precision, ...
  )
  seconds <- as.double(Sys.time() - start, units = "secs")
  stopifnot(fit$algorithm == c(nuts = "nuts", bayes = "independence")[[method]])
  stopifnot(precision %in% c("auto", fit$precision))
  list(seconds = seconds, draws = as.array(fit), sampling = fit$seconds, passes = fit$passes)
}

# The last of several calls, with the mean time of all but the first.
later_call <- function(count, run) {
  calls <- replicate(count + 1, run(), FALSE)[-1]
  replace(calls[[count]], "seconds", mean(vapply(calls, `[[`, 0, "seconds")))
}

# Every sampler's draws get the same estimators. `shift` checks them: the furthest that a posterior
# mean lies from the maximum-likelihood estimate, in standard errors.
score <- function(name, run, maximum) {
  ess <- min(apply(run$draws, 3, posterior::ess_bulk))
  table <- summary(maximum)$coefficients
  data.frame(
    run = name, rows = nobs(maximum), chains = ncol(run$draws), seconds = signif(run$seconds, 3),
    ess = round(ess), ess_per_second = signif(ess / run$seconds, 4),
    tail_ess = round(min(apply(run$draws, 3, posterior::ess_tail))),
    sampling_seconds = signif(c(run$sampling, NA)[[1]], 3), passes = c(run$passes, NA)[[1]],
    shift = round(max(abs(colMeans(run$draws, dims = 2) - table[, 1]) / table[, 2]), 2)
  )
}
