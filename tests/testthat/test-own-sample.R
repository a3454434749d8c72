# The mean and deviation of each parameter are within five Monte Carlo errors of these.
expect_moments <- function(fit, means, deviations) {
  errors <- deviations / sqrt(pmin(fit$convergence[, "ess_bulk"], fit$convergence[, "ess_tail"]))
  expect_within(unname(colMeans(as.matrix(fit))), means, 5 * errors)
  expect_within(unname(apply(as.matrix(fit), 2, sd)), deviations, 7 * errors)
}

test_on_devices("a regression with a known posterior is sampled by both methods", {
  x <- cbind(1, matrix(rnorm(1e4), ncol = 2))
  y <- drop(x %*% c(1, -1, 0)) + rnorm(5000)
  density <- users_function(
    quote(sum(dnorm(y, x %*% p, log = TRUE)) + sum(dnorm(p, 0, 0.1, log = TRUE))),
    list(x = x, y = y)
  )
  covariance <- solve(crossprod(x) + diag(100, 3))
  for (method in c("bayes", "nuts")) {
    fit <- expect_silent(gpu_sample(
      numeric(3), density, method = method, warmup = 100, draws = 300, seed = 1, device = device
    ))
    expect_identical(fit$algorithm, c(bayes = "independence", nuts = "nuts")[[method]])
    expect_identical(fit$device, device)
    expect_moments(fit, drop(covariance %*% crossprod(x, y)), sqrt(diag(covariance)))
  }
})

test_that("bounds on either side or both get their Jacobians, also with finite differences", {
  code <- quote(
    dgamma(p[1] - 1, 2, log = TRUE) + dexp(3 - p[2], log = TRUE) + dbeta(p[3] / 4, 2, 5, log = TRUE)
  )
  for (code in c(code, bquote(.(code) + 0 * besselK(p[1], 1)))) {
    fit <- suppressMessages(gpu_sample(
      c(a = 2, b = 0, c = 1), users_function(code), lower = c(1, -Inf, 0), upper = c(Inf, 3, 4),
      warmup = 200, draws = 800, adapt_delta = 0.9, seed = 1
    ))
    expect_match(fit$reason, "normal|tail")
    expect_moments(fit, c(3, 2, 8 / 7), c(sqrt(2), 1, 4 * sqrt(10 / 392)))
  }
  expect_identical(fit$derivatives, "numerical")
})

test_that("a density without a mode, and one of many parameters, are sampled by NUTS", {
  set.seed(1)
  levels <- 400
  y <- rnorm(levels, 2, sqrt(2))
  hierarchy <- users_function(data = list(y = y), quote({
    sum(dnorm(p[-1], p[1], log = TRUE)) + sum(dnorm(y, p[-1], log = TRUE))
  }))
  fit <- suppressWarnings(
    gpu_sample(numeric(levels + 1), hierarchy, warmup = 300, draws = 300, seed = 1)
  )
  expect_match(fit$reason, "more than 300 parameters")
  expect_moments(
    fit, c(mean(y), (y + mean(y)) / 2), sqrt(c(2 / levels, rep(0.5 + 0.5 / levels, levels)))
  )
  funnel <- users_function(data = list(y = y[1:30]), quote({
    sum(dnorm(p[-1], 2, p[1], log = TRUE)) + sum(dnorm(y, p[-1], 0.3, log = TRUE)) - p[1]
  }))
  fit <- gpu_sample(c(0.01, rep(2, 30)), funnel, lower = c(0, rep(-Inf, 30)), seed = 1)
  expect_match(fit$reason, "no mode")
  grid <- seq(0.01, 5, 0.01)
  weights <- exp(vapply(grid, function(s) sum(dnorm(y[1:30], 2, sqrt(s^2 + 0.09), TRUE)) - s, 0))
  expect_equal(coef(fit)[[1]], weighted.mean(grid, weights), tolerance = 0.02)
})

test_that("a density with the wrong sign, or a start on a bound, is an error", {
  for (size in c(2, 400)) {
    expect_input_error(
      gpu_sample(numeric(size), users_function(quote(sum((p - 1)^2))), draws = 20, warmup = 20),
      "wrong sign"
    )
  }
  bounded <- users_function(quote(-dbinom(3, 10, p, log = TRUE)))
  expect_input_error(gpu_sample(0.5, bounded, lower = 0, upper = 1), "wrong sign")
  expect_input_error(gpu_sample(0, bounded, lower = 0), "strictly between")
  expect_input_error(gpu_sample(0.5, bounded, chains = 0), "`chains`")
})

test_that("the posterior repeats, is saved without its data, and each method works or refuses", {
  density <- users_function(quote(sum(dnorm(y, p[["m"]], exp(p[["s"]]), TRUE))), list(y = 1:2e4))
  fit <- gpu_sample(c(m = 0, s = 0), density, draws = 200, seed = 1)
  expect_identical(as.matrix(update(fit)), as.matrix(fit))
  saved <- serialize(fit, NULL)
  expect_lt(length(saved), 4e4)
  shown <- in_new_r(function(saved) capture.output(unserialize(saved)), saved)
  expect_match(shown, "Independent proposals on cpu .*automatic derivatives", all = FALSE)
  expect_equal(vcov(fit), cov(as.matrix(fit)))
  expect_equal(unname(confint(fit)[1, ]), unname(quantile(as.matrix(fit)[, 1], c(0.025, 0.975))))
  withr::local_pdf(NULL)
  for (type in c("trace", "intervals")) expect_silent(plot(fit, type))
  refused <- c(
    predict, fitted, residuals, simulate, nobs, sigma, family, formula, model.matrix, weights,
    logLik, gpu_effects
  )
  for (method in refused) expect_error(method(fit), class = "gpubase_input_error")
  skip_if_not_installed("posterior")
  expect_equal(posterior::summarise_draws(fit)$mean, coef(fit), ignore_attr = TRUE)
})

test_that("separate modes are found or reported", {
  density <- users_function(quote(log(dnorm(p, -6) + dnorm(p, 6))))
  expect_warning(gpu_sample(c(a = 0.5), density, seed = 1), "mode")
})

test_on_devices("an interrupt stops a long run of a recording, and leaves nothing behind", {
  skip_on_cran()
  skip_on_os("windows")
  session <- callr::r_bg(stderr = "|", args = list(device), function(device) {
    suppressPackageStartupMessages(library(gpubase))
    options(gpubase.progress = TRUE, cli.progress_show_after = 0)
    density <- function(p, y) sum(dnorm(y, p, log = TRUE))
    outcome <- tryCatch(
      gpu_sample(0, density, y = rnorm(5000), method = "nuts", warmup = 1e8, device = device),
      interrupt = function(condition) "interrupted"
    )
    left <- gpubase:::cpp_memory(device, FALSE)[["in_use"]]
    list(outcome, left, gpu_gradient(density)(0, 1:4))
  })
  withr::defer(session$kill())
  interrupt_when_sampling(session)
  expect_equal(session$get_result(), list("interrupted", 0, 10))
})

test_that("hundreds of parameters along a ridge get their normal posterior in few steps", {
  set.seed(1)
  y <- rnorm(320, 3)
  units <- 10^runif(320, -2, 2)
  density <- users_function(
    quote(sum(dnorm(y, p[1] + p[-1] / units, 0.1, log = TRUE)) + sum(dnorm(p[-1], 0, units, TRUE))),
    list(y = y, units = units)
  )
  run <- function(metric) {
    suppressWarnings(gpu_sample(
      numeric(321), density, warmup = 500, draws = 500, chains = 2, metric = metric, seed = 1,
      device = "cpu"
    ))
  }
  fit <- run("dense")
  design <- cbind(1, diag(1 / units))
  covariance <- solve(crossprod(design) / 0.01 + diag(c(0, 1 / units^2)), tol = 0)
  deviations <- sqrt(diag(covariance))
  draws <- as.matrix(fit)
  means <- covariance %*% crossprod(design, y) / 0.01
  expect_lt(max(abs(colMeans(draws) - means) / deviations), 0.2)
  expect_lt(max(abs(apply(draws, 2, sd) / deviations - 1)), 0.15)
  expect_gt(min(fit$convergence[, "ess_bulk"]), 400)
  expect_lt(fit$passes, run("diagonal")$passes / 4)
})

test_that("hundreds of parameters start well with a predictor of any scale, and go by their stem", {
  set.seed(1)
  x <- rnorm(320, 4e4, 3e3)
  y <- rpois(320, exp(3 - x / 2e4 + rnorm(320, sd = 0.3)))
  density <- users_function(quote({
    sum(dpois(y, exp(p[1] + p[2] * x + p[-(1:3)]), log = TRUE)) +
      sum(dnorm(p[-(1:3)], 0, 0.3, log = TRUE)) + dexp(p[3], log = TRUE)
  }), list(x = x, y = y))
  start <- c(a = 0, b = 0, s1 = 1, z = numeric(320))
  fit <- suppressWarnings(gpu_sample(
    start, density, lower = c(s = 0), warmup = 400, draws = 300, seed = 2, device = "cpu"
  ))
  slope <- coef(summary(glm(y ~ x, quasipoisson)))["x", 1:2]
  table <- coef(summary(fit, pars = c("b", "s")))
  expect_lt(abs(table["b", "mean"] - slope[[1]]), slope[[2]] / 2)
  expect_equal(table[, "sd"] / c(slope[[2]], 1), c(b = 1, s1 = 1), tolerance = 0.2)
  expect_lt(max(table[, "rhat"]), 1.03)
  expect_identical(as.matrix(fit, pars = "z"), as.matrix(fit)[, -(1:3)])
  expect_output(print(fit), "20 of 323 parameters")
  expect_input_error(as.matrix(fit, pars = "y"), "`pars` must choose")
  expect_input_error(summary(fit, parm = "b"), "`pars`")
  expect_input_error(gpu_sample(start, density, lower = c(sd = 0)), "`lower` names `sd`")
  expect_input_error(gpu_sample(list(a = 1, z = 1:2), density), "`unlist(par)`")
})

test_that("hundreds of parameters reach a distant mass, and come down straight tails", {
  run <- function(code, ...) {
    density <- users_function(code, list(units = 10^seq(-2, 2, length.out = 301)))
    as.matrix(suppressWarnings(gpu_sample(
      numeric(301), density, ..., chains = 2, warmup = 500, draws = 500, seed = 1, device = "cpu"
    )))
  }
  expect_lt(max(abs(colMeans(run(quote(-sum((p - 1e4)^2) / 2))) - 1e4)), 0.2)
  laplace <- run(quote(-sum(abs(p / units - 10)))) %*% diag(10^seq(2, -2, length.out = 301))
  expect_lt(max(abs(colMeans(laplace) - 10)), 0.35)
  expect_equal(mean(apply(laplace, 2, var)), 2, tolerance = 0.05)
  wide <- run(quote(-sum((p - 1)^2) / 2), lower = -1e9, upper = 1e9)
  expect_lt(max(abs(colMeans(wide) - 1)), 0.2)
})
