# Rounding takes many more iterations than these to part two runs of one seed.
expect_draws_of_host <- function(formula, family, data, device, ...) {
  run <- function(double_share) {
    local_rates(device, double = double_share * cpp_rates(device)[["float"]])
    suppressWarnings(gpu_glm(
      formula, family, data, method = "nuts", warmup = 20, draws = 3, thin = 2, seed = 1,
      max_treedepth = 3, precision = "double", device = device, ...
    ))
  }
  fit <- run(1 / 2)
  # Where doubles are slow, the host keeps the chains.
  host <- run(1 / 64)
  testthat::expect_identical(c(fit$resident_chains, host$resident_chains), c(TRUE, FALSE))
  testthat::expect_equal(c(fit$draws, fit$sampler), c(host$draws, host$sampler), tolerance = 1e-5)
  testthat::expect_identical(dimnames(fit$draws), dimnames(host$draws))
  testthat::expect_identical(dim(fit$draws), dim(host$draws))
  testthat::expect_identical(c(run(1 / 2)$draws), c(fit$draws))
}

test_on_devices("chains that stay on a GPU make the host's draws", {
  skip_if(device == "cpu", "the host itself")
  skip_without_doubles(device)
  data <- claims(20000)
  expect_draws_of_host(event ~ age + dose, binomial, data, device, chains = 16)
  expect_draws_of_host(spread ~ age, gpu_negbin(), data, device, chains = 17, metric = "diagonal")
  data$unit <- sample(2500, 20000, TRUE)
  data$town <- data$unit %% 40
  data$size <- data$size + rnorm(2500)[data$unit] + rnorm(25)[data$firm] * data$dose
  terms <- size ~ age + dose + I(unit %% 3) + (1 | town / unit) + (dose | firm)
  expect_draws_of_host(terms, gaussian, data, device, chains = 2)
  skip_if_brief(device)
  counts <- spread ~ age + (1 | unit)
  expect_draws_of_host(counts, gpu_negbin(), data, device, chains = 5, keep_levels = FALSE)
})

test_on_devices("NUTS reads a large design in floats, also where doubles are fast", {
  skip_if(nzchar(Sys.getenv("GPUBASE_TEST_PRECISION")))
  skip_without_doubles(device)
  local_rates(device, double = cpp_rates(device)[["float"]] / 2)
  x <- matrix(rnorm(2e6), ncol = 20)
  y <- x[, 1] + rnorm(1e5)
  precision <- function(rows, ...) {
    gpu_glm_fit(x[rows, ], y[rows], gaussian, seed = 1, ...)$precision
  }
  expect_identical(precision(TRUE, method = "nuts"), "mixed")
  expect_identical(precision(TRUE, method = "bayes"), "double")
  expect_identical(precision(1:1e4, method = "nuts"), "double")
}, devices = driver_devices())

sample_beside_host <- function(start, density, device, ...) {
  lapply(c(resident = 1 / 2, host = 1 / 64), function(double_share) {
    local_rates(device, double = double_share * cpp_rates(device)[["float"]])
    suppressWarnings(gpu_sample(
      start, density, ..., method = "nuts", warmup = 20, draws = 3, chains = 3, seed = 1,
      max_treedepth = 3, device = device
    ))
  })
}

test_on_devices("the chains of a function with many parameters stay on a GPU", {
  skip_without_doubles(device)
  x <- matrix(rnorm(1e4), ncol = 2)
  unit <- sample(320, 5000, TRUE)
  y <- rpois(5000, exp(x[, 1] / 4 + rnorm(320, sd = 0.3)[unit]))
  with_term <- function(term) {
    users_function(bquote({
      eta <- x %*% p[1:2] + p[3] * cumsum(p[-(1:3)] / 20)[unit]
      sum(dpois(y, exp(eta), log = TRUE)) + sum(dnorm(p, log = TRUE)) - .(term)
    }), list(x = x, y = y, unit = unit))
  }
  density <- with_term(quote(max(p[1:2])^2))
  start <- c(0.2, 0, 0.3, numeric(320))
  lower <- replace(rep(-Inf, 323), 3, 0)
  fits <- sample_beside_host(start, density, device, lower = lower)
  expect_identical(vapply(fits, `[[`, NA, "resident_chains"), c(resident = TRUE, host = FALSE))
  numbers <- lapply(fits, function(fit) c(fit$draws, fit$sampler))
  expect_equal(numbers$resident, numbers$host, tolerance = 1e-6)
  last <- fits$resident$draws[3, 3, ]
  expect_equal(fits$resident$sampler[[3, 3, "lp__"]], density(last) + log(last[[3]]))

  # Only the host can record another branch, or solve a system.
  for (term in expression(if (p[2] > 0) p[2]^2 else 0, sum(solve(diag(2) + p[1]^2, p[1:2])^2))) {
    other <- with_term(term)
    fit <- sample_beside_host(start, other, device, lower = lower)$resident
    last <- fit$draws[3, 3, ]
    expect_false(fit$resident_chains)
    expect_equal(fit$sampler[[3, 3, "lp__"]], other(last) + log(last[[3]]))
  }
}, devices = driver_devices())
