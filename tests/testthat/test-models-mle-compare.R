test_on_devices("anova(), drop1(), add1() and step() give glm()'s tables", {
  data <- survey()
  fits <- list(
    gpu_logit_fit(y ~ dose + group + sex, data, weights = w, offset = exposure),
    gpu_logit_fit(cbind(successes, trials - successes) ~ dose + group + sex, data)
  )
  for (fit in fits) {
    reference <- converged_glm(fit)
    same <- function(method) expect_equal(method(fit), method(reference), tolerance = 1e-6)
    same(anova)
    for (test in c("LRT", "Rao")) {
      same(function(fit) anova(fit, test = test))
      same(function(fit) anova(update(fit, . ~ . - group), fit, test = test))
      same(function(fit) drop1(fit, test = test))
    }
    same(function(fit) add1(fit, ~ . + age + smokes, test = "LRT"))
    # With an offset, the Rao score of stats' add1() is wrong, and that of its anova() is right.
    expect_equal(
      add1(fit, ~ . + age, test = "Rao")$`Rao score`,
      anova(reference, update(reference, . ~ . + age), test = "Rao")$Rao,
      tolerance = 1e-6
    )
    same(function(fit) step(fit, ~ . + age, trace = 0)[c("coefficients", "anova")])
  }
})

test_on_devices("comparisons fit on the device", devices = driver_devices(), {
  skip_without_doubles(device)
  fit <- gpu_logit_fit(case ~ spontaneous + induced, infert)
  for (method in c(anova, drop1, confint, function(fit) add1(fit, ~ . + age))) {
    idle <- memory_in_use(device)
    cpp_memory(device, TRUE)
    method(fit)
    expect_gt(cpp_memory(device, FALSE)[["peak"]], idle)
  }
})

test_on_devices("the score for a term that others stand in for is 0", {
  fit <- gpu_glm(carb ~ wt + I(2 * wt) + hp, poisson, mtcars)
  ours <- drop1(fit, test = "Rao")$`Rao score`
  expect_equal(ours, drop1(glm_like(fit), test = "Rao")$`Rao score`, tolerance = 1e-4)
  expect_lt(max(ours[2:3]), 1e-10)
})

test_that("a refit that does not converge says so, and an interval is not of another test", {
  fit <- suppressWarnings(gpu_glm(carb ~ wt + hp, poisson, mtcars, maxit = 1))
  expect_warning(drop1(fit, "wt"), class = "gpubase_convergence_warning")
  expect_input_error(confint(fit, test = "Rao"), "`test`")
})
