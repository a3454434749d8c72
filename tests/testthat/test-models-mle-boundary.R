# Every row with the highest dose has the event, so there the best risk is 1.
risks <- data.frame(dose = rep(1:5, each = 10), y = c(outer(1:10, c(1, 2, 7, 10, 10), "<=")))
risk_deviance <- function(eta) -2 * sum(dbinom(risks$y, 1, exp(eta), log = TRUE))
on_boundary <- function(slope) risk_deviance(slope * (risks$dose - 5))

test_on_devices("a maximum on the boundary is reached, and its profile is followed", {
  best <- optimize(on_boundary, c(0, 3), tol = 1e-10)
  expect_warning(
    fit <- gpu_glm(y ~ dose, binomial("log"), risks), "maximum at the boundary",
    class = "gpubase_convergence_warning"
  )
  expect_true(fit$converged && fit$boundary)
  expect_equal(unname(coef(fit)), best$minimum * c(-5, 1), tolerance = 1e-6)
  expect_equal(deviance(fit), best$objective)
  skip_if_brief(device)
  rises <- vapply(confint(fit, "dose"), on_boundary, 0) - best$objective
  expect_equal(unname(rises), rep(qchisq(0.95, 1), 2), tolerance = 1e-4)
})

test_on_devices("halved steps do not stall short of a corner", {
  skip_if_not_installed("survival")
  skip_if_brief(device)
  people <- survival::flchain
  fit <- suppressWarnings(gpu_glm(death ~ age + sex, binomial("log"), people))
  # The oldest of each sex has a risk of 1, which leaves one free coefficient.
  younger <- people$age - ave(people$age, people$sex, FUN = max)
  deviance_at <- function(slope) -2 * sum(dbinom(people$death, 1, exp(slope * younger), log = TRUE))
  expect_equal(deviance(fit), optimize(deviance_at, c(0, 1), tol = 1e-10)$objective)
})

test_on_devices("a valid start is found where the mean response gives none", {
  rows <- data.frame(x = 1:8, shift = -c(9, 0, 0, 30, 0, 0, 0, 0), y = c(1, 0, 2, 1, 9, 20, 50, 90))
  fit <- gpu_glm(y ~ x + offset(shift), poisson("identity"), rows, maxit = 200)
  deviance_at <- function(intercept, slope = 0) {
    means <- intercept + slope * rows$x + rows$shift
    if (all(means > 0)) sum(poisson()$dev.resids(rows$y, means, 1)) else Inf
  }
  expect_equal(fit$null.deviance, optimize(deviance_at, c(30, 99), tol = 1e-10)$objective)
  best <- optim(c(32, 0), function(b) deviance_at(b[[1]], b[[2]]), control = list(reltol = 1e-15))
  expect_equal(deviance(fit), best$value)
})

test_on_devices("without an intercept, the null deviance may be that of no valid model", {
  for (family in list(poisson("identity"), poisson("sqrt"), Gamma())) {
    expect_identical(
      gpu_glm(breaks ~ 0 + tension, family, warpbreaks)$null.deviance,
      suppressWarnings(glm(breaks ~ 0 + tension, family, warpbreaks))$null.deviance
    )
  }
})
