skip_if_not_installed("statmod")
set.seed(1)
data <- claims()
data$cost <- rgamma(nrow(data), rpois(nrow(data), exp(0.3 + 0.4 * data$age)))

is_in_table <- function(fit) !is.null(origin_of(fit)$estimate$likelihood$codes)

test_that("a variance of any power is recognised, with its link", {
  for (power in c(-1, 0.5, 1.001, 1.2345678, 1.5, 1.999, 2.5, 4)) {
    for (link in c(0, 1, -1, 0.5, 0.3, 1 - power)) {
      likelihood <- as_likelihood(statmod::tweedie(power, link))
      expect_equal(likelihood$codes$variance_power, power, tolerance = 1e-13)
    }
  }
  for (case in list(list(0, gaussian), list(1, poisson), list(2, Gamma))) {
    expect_identical(
      as_likelihood(statmod::tweedie(case[[1]]))$codes, as_likelihood(case[[2]]())$codes
    )
  }
})

test_on_devices("a variance of any power gives the fit of glm()", {
  cases <- list(
    list("cost", 1.5, 0), list("cost", 1.01, 0), list("cost", 1.99, 0), list("count", 1.3, -0.3),
    list("count", 0.5, 0.5), list("size", 1.7, 1), list("size", 2.5, 0), list("size", 4, -1),
    list("size", -1, 0)
  )
  for (case in cases) {
    family <- statmod::tweedie(case[[2]], case[[3]])
    model <- case_formula(list(response = case[[1]]))
    fit <- gpu_glm(model, family, data)
    expect_true(is_in_table(fit))
    expect_same_glm(fit)
    expect_same_glm(gpu_glm(model, family, data, weights = w, offset = shift))
  }
})

test_on_devices("its rows, sparse designs and scales are those of glm()", {
  skip_if_not_installed("Matrix")
  family <- statmod::tweedie(1.6, 0)
  fit <- gpu_glm(cost ~ age + group, family, data, weights = w)
  reference <- glm_like(fit)
  for (of in list(fitted, residuals, hatvalues, cooks.distance)) {
    expect_equal(of(fit), of(reference), tolerance = 1e-5)
  }
  expect_equal(drop1(fit, test = "F"), drop1(reference, test = "F"), tolerance = 1e-5)
  expect_same_glm(update(fit, sparse = TRUE), reference)
  for (scale in c(1e-3, 1e8)) {
    scaled <- update(fit, I(cost * scale) ~ .)
    expect_equal(coef(scaled), coef(fit) + c(log(scale), 0, 0, 0), tolerance = 1e-6)
  }
  expect_equal(predict(unserialize(serialize(fit, NULL)), data, "response"), fitted(fit))
})

test_on_devices("other packages' families of a power are in the table too", {
  skip_if_not_installed("mgcv")
  own <- c(statmod::tweedie(2.5)[c("validmu", "dev.resids", "initialize")], list(
    varfun = function(mu) mu^2.5, name = "mu^2.5"
  ))
  for (family in list(mgcv::Tweedie(1.5), quasi("log", own))) {
    fit <- gpu_glm(size ~ age + group, family, data)
    expect_true(is_in_table(fit))
    expect_same_glm(fit)
  }
})

test_on_devices("a response for which a family has a convention is left to its own functions", {
  raised <- statmod::tweedie(1.5, 0)
  raised$dev.resids <- function(y, mu, wt) {
    statmod::tweedie(1.5, 0)$dev.resids(y, mu, wt) + wt * (y == 0)
  }
  for (family in list(raised, statmod::tweedie(2, 0))) {
    fit <- gpu_glm(count ~ age, family, data)
    expect_false(is_in_table(fit))
    expect_equal(deviance(fit), deviance(glm(count ~ age, family, data)))
  }
  expect_true(is_in_table(gpu_glm(size ~ age, raised, data)))
})

test_on_devices("a power refuses what it cannot fit", {
  fit <- function(model, power, ...) gpu_glm(model, statmod::tweedie(power, 0), data, ...)
  expect_input_error(fit(replace(size, 17, -1) ~ age, 1.5), "not negative, but row 17 ")
  expect_input_error(fit(replace(size, 17, 0) ~ age, 2.5), "positive, but row 17 ")
  expect_input_error(fit(size ~ age, 1.5, method = "bayes"), "does not know the likelihood")
  expect_warning(
    fit(I(cost * (group != "c")) ~ group, 1.5), "level `c` of `group` has only zeros",
    class = "gpubase_separation_warning"
  )
})
