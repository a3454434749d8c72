test_on_devices("leverages sum to the rank where the last step changes the weights", {
  skip_if_not_installed("survival")
  fit <- gpu_glm(time ~ karno, inverse.gaussian, survival::veteran, start = c(1e-4, 0))
  expect_equal(sum(hatvalues(fit)), 2, tolerance = 1e-11)
  expect_relative(cooks.distance(fit), cooks.distance(glm_like(fit)), 2e-5)
})

test_on_devices("a level with one row has a leverage of exactly 1", {
  rows <- transform(claims(60), level = c("lone", rep("other", 59)))
  for (family in list(poisson(), Gamma("log"), tweedie())) {
    fit <- suppressWarnings(gpu_glm(I(count + 1) ~ age + level, family, rows))
    expect_identical(hatvalues(fit)[[1]], 1)
  }
})
