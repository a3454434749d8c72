sampled_prior <- function(formula = am ~ wt + hp, ...) {
  without_mixing_warning(
    gpu_logit_fit(formula, mtcars, method = "nuts", warmup = 100, draws = 10, seed = 1, ...)
  )
}

test_that("the default prior scales with each column and centres the intercept", {
  fit <- sampled_prior(am ~ wt + I(0 * hp + 3))
  expect_equal(fit$prior$scale, c(2.5, 2.5 / sd(mtcars$wt), 2.5))
  expect_equal(fit$prior$centre, c(1, mean(mtcars$wt), 3))
  expect_output(print(fit), "Intercept: normal\\(0, 2.5\\) at the predictors' means")
  expect_output(print(fit), "Slopes: normal\\(0, 2.5 / sd")
})

test_that("a given prior is matched by name or position, and printed", {
  by_name <- sampled_prior(prior = gpu_prior(c(hp = 0, wt = -1), c(hp = 0.1, wt = 5), 7))
  by_position <- sampled_prior(prior = gpu_prior(c(-1, 0), c(5, 0.1), 7))
  expect_identical(as.matrix(by_name), as.matrix(by_position))
  expect_output(print(by_name), "wt: student_t\\(7, -1, 5\\)\n  hp: student_t\\(7, 0, 0.1\\)")
  raw <- sampled_prior(prior = gpu_prior(0, 1), prior_intercept = gpu_prior(0, Inf))
  expect_output(print(raw), "Intercept: flat\n  Slopes: normal\\(0, 1\\)")
  expect_output(print(gpu_prior(0, c(a = 1, b = 2))), "scale: a = 1, b = 2")
})

test_that("priors that are malformed or do not match the model are errors", {
  expect_input_error(gpu_prior(0), "`scale` is missing")
  expect_input_error(gpu_prior(NA_real_, 1), "`location`")
  expect_input_error(gpu_prior(0, 0), "`scale`")
  expect_input_error(gpu_prior(0, 1, -1), "`df`")
  expect_input_error(sampled_prior(prior = list(0, 1)), "`prior`")
  expect_input_error(sampled_prior(prior = gpu_prior(0, 1:3)), "has 3 values")
  expect_input_error(sampled_prior(prior = gpu_prior(0, c(wt = 1))), "must name each of `wt`, `hp`")
  expect_input_error(sampled_prior(am ~ 0 + wt, prior_intercept = gpu_prior(0, 1)), "no intercept")
})

test_that("a flat prior that leaves no posterior is an error", {
  flat <- gpu_prior(0, Inf)
  expect_input_error(sampled_prior(am ~ wt + I(2 * wt), prior = flat), "identify `I(2 * wt)`")
  expect_input_error(
    sampled_prior(am ~ I(gear > 4), prior = flat, prior_intercept = gpu_prior(0, 1)),
    "`TRUE` of `I(gear > 4)` has no failures"
  )
})
