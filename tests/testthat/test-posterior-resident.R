# Rounding takes many more iterations than these to part two runs of one seed.
expect_draws_of_host <- function(formula, family, data, device, ...) {
  run <- function(device) {
    suppressWarnings(gpu_glm(
      formula, family, data, method = "nuts", warmup = 20, draws = 3, thin = 2, seed = 1,
      max_treedepth = 3, precision = "double", device = device, ...
    ))
  }
  fit <- run(device)
  host <- run("cpu")
  testthat::expect_identical(c(fit$resident_chains, host$resident_chains), c(TRUE, FALSE))
  testthat::expect_equal(fit[c("draws", "sampler")], host[c("draws", "sampler")], tolerance = 1e-5)
  testthat::expect_identical(run(device)$draws, fit$draws)
}

test_on_devices("chains that stay on a GPU make the host's draws", {
  skip_if(device == "cpu", "the host itself")
  skip_without_doubles(device)
  local_rates(device, doubles = cpp_rates(device)[["floats"]] / 2)
  data <- claims(20000)
  expect_draws_of_host(event ~ age + dose, binomial, data, device)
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
