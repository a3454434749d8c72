test_on_devices("profile intervals are glm()'s, and raise the deviance by the exact cutoff", {
  skip_if_not_installed("MASS")
  data <- survey(120)
  fit <- gpu_logit_fit(y ~ dose + group, data, weights = w, offset = exposure)
  reference <- converged_glm(fit)
  expect_equal(confint(fit), suppressMessages(confint(reference)), tolerance = 1e-3)
  expect_equal(confint(fit, 2, 0.8), suppressMessages(confint(reference, 2, 0.8)), tolerance = 1e-3)
  for (end in confint(fit, "dose")) {
    held <- glm(
      y ~ group, binomial, data, weights = w, offset = exposure + end * dose, control = tight
    )
    expect_equal(deviance(held) - deviance(fit), qchisq(0.95, 1), tolerance = 1e-5)
  }
})

test_on_devices("an ill-conditioned design has the intervals of its well-conditioned twin", {
  data <- simulate_logit(500, 3)
  near <- gpu_logit_fit(y ~ x1 + I(x1 + 1e-6 * x2) + x3, data)
  expect_equal(confint(near, "x3"), confint(gpu_logit_fit(y ~ ., data), "x3"), tolerance = 1e-5)
})

test_that("under separation one end is finite and right, and the other infinite", {
  data <- data.frame(y = c(0, 0, 1, 0, 1, 1, 1, 1), treated = rep(0:1, each = 4))
  fit <- suppressWarnings(gpu_logit_fit(y ~ treated, data))
  ends <- confint(fit, "treated")
  expect_identical(ends[[2]], Inf)
  held <- glm(y ~ 1, binomial, data, offset = ends[[1]] * treated)
  expect_equal(deviance(held) - deviance(fit), qchisq(0.95, 1), tolerance = 1e-4)
})

test_that("bad input to confint() names the argument", {
  fit <- gpu_logit_fit(am ~ wt, mtcars)
  expect_input_error(confint(fit, "hp"), "`parm`")
  expect_input_error(confint(fit, 3), "`parm`")
  expect_input_error(confint(fit, level = 95), "`level`")
})
