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
  testthat::expect_identical(run(1 / 2)$draws, fit$draws)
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
