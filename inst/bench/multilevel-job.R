# The two multilevel logistic regressions of peers/multilevel.py, which makes their data.

multilevel_job <- function(name, scale = 1) {
  file <- tempfile(fileext = ".bin")
  on.exit(unlink(file))
  peer <- system.file("bench", "peers", "multilevel.py", package = "gpubase")
  stopifnot(system2("python3", shQuote(c(peer, name, file, scale))) == 0)
  predictors <- paste0("x", 1:20)
  values <- matrix(readBin(file, 0, file.size(file) / 8), ncol = 23)
  colnames(values) <- c("y", "person", "site", predictors)
  terms <- c(crossed = "(1 | person) + (1 | site)", slopes = "(1 + x1 | person)")[[name]]
  list(name = name, data = as.data.frame(values), formula = reformulate(c(predictors, terms), "y"))
}

fit_multilevel <- function(job, device, ...) {
  prior <- gpubase::gpu_prior(0, 1)
  gpubase::gpu_logit_fit(
    job$formula, job$data, method = "nuts", prior = prior, prior_intercept = prior,
    prior_sd = prior, seed = 1, device = device, ...
  )
}

time_multilevel <- function(job, device, ..., sample = fit_multilevel) {
  seconds <- system.time(fit <- sample(job, device, ...))[["elapsed"]]
  ess <- min(fit$convergence[, "ess_bulk"])
  print(data.frame(
    job = job$name, device, precision = fit$precision, rows = nrow(job$data), seconds,
    sampling = round(fit$seconds, 2), ess = round(ess), ess_per_second = signif(ess / seconds, 3),
    rhat = round(max(fit$convergence[, "rhat"]), 4),
    has_mixed = is.null(gpubase:::mixing_problem(fit$convergence, 4, "nuts")),
    divergent = sum(fit$sampler[, , "divergent__"]), passes = fit$passes,
    pass_us = round(1e6 * fit$seconds / fit$passes)
  ))
}

# The job `crossed` as a user would write it for gpu_sample(), with non-centred effects.
sample_by_hand <- function(job, device, ...) {
  y <- job$data$y
  x <- cbind(1, as.matrix(job$data[paste0("x", 1:20)]))
  person <- job$data$person
  site <- job$data$site
  persons <- 23 + seq_len(max(person))
  sites <- max(persons) + seq_len(max(site))
  density <- function(p) {
    eta <- x %*% p[1:21] + (p[22] * p[persons])[person] + (p[23] * p[sites])[site]
    sum(dbinom(y, 1, plogis(eta), log = TRUE)) + sum(dnorm(p, log = TRUE))
  }
  start <- replace(numeric(max(sites)), 22:23, 1)
  gpubase::gpu_sample(
    start, density,
    lower = ifelse(start == 1, 0, -Inf), method = "nuts", seed = 1, device = device, ...
  )
}
