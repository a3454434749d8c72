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
  expect_input_error(sampled_prior(prior = gpu_prior(0, c(weight = 1))), "names `weight`, but")
  expect_input_error(sampled_prior(prior = gpu_prior(c(hp = 0), c(wt = 1))), "must name each of")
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

test_that("slopes that a named prior leaves out keep their default", {
  fit <- sampled_prior(am ~ wt + hp + qsec, prior = gpu_prior(c(hp = 1), 0.1, 7))
  expect_equal(fit$prior$scale, c(2.5, 2.5 / sd(mtcars$wt), 0.1, 2.5 / sd(mtcars$qsec)))
  expect_equal(fit$prior$location, c(0, 0, 1, 0))
  expect_output(print(fit), "wt: normal\\(0, 2.56\\)\n  hp: student_t\\(7, 1, 0.1\\)")
})

test_that("the prior alone is sampled, with the scaling of a normal model", {
  prior_of <- function(...) {
    gpu_glm(mpg ~ wt, gaussian, mtcars, method = "bayes", prior_only = TRUE, seed = 1, ...)
  }
  expect_follows <- function(values, ...) expect_gt(ks.test(values, ...)$p.value, 0.001)
  unit <- sd(mtcars$mpg)
  fit <- prior_of()
  draws <- as.matrix(fit)
  expect_follows(draws[, 1] + mean(mtcars$wt) * draws[, 2], "pnorm", mean(mtcars$mpg), 2.5 * unit)
  expect_follows(draws[, "wt"], "pnorm", 0, 2.5 * unit / sd(mtcars$wt))
  expect_follows(draws[, "sigma"], "pexp", 1 / unit)
  expect_output(
    print(fit), "15.1 / sd.*sigma: exponential\\(rate = 0.166\\).*4,000 draws from the prior alone"
  )

  fit <- prior_of(prior = gpu_prior(1, 2, 3), prior_aux = gpu_prior(1, 2, 4))
  expect_follows((as.matrix(fit)[, "wt"] - 1) / 2, "pt", 3)
  expect_follows(pt((1 - as.matrix(fit)[, "sigma"]) / 2, 4) / pt(0.5, 4), "punif")
  expect_output(print(fit), "sigma: student_t\\(4, 1, 2\\), above 0")
  expect_input_error(prior_of(prior_aux = gpu_prior(0, Inf)), "flat prior cannot be sampled")
})

test_that("the default priors allow for an offset, a link, and rows without weight", {
  set.seed(1)
  data <- claims(200)
  posterior <- function(...) expect_silent(gpu_glm(..., method = "bayes", seed = 1))
  expect_near_glm <- function(formula, family) {
    reference <- summary(glm(formula, family, data))$coefficients
    expect_within(coef(posterior(formula, family, data)), reference[, 1], 0.2 * reference[, 2])
  }
  expect_near_glm(I(size + 1000 + 50 * dose) ~ age + offset(1000 + 50 * dose), gaussian)
  expect_near_glm(I(size / 1000) ~ age, gaussian("log"))
  data$w[1:5] <- 0
  data[1:5, c("age", "size")] <- 99999
  for (sparse in c(FALSE, TRUE)) {
    expect_equal(
      gpu_glm(size ~ age, gaussian, data, w, method = "bayes", sparse = sparse, seed = 1)$prior,
      posterior(size ~ age, gaussian, data[-(1:5), ])$prior
    )
  }
})

test_that("a default prior that overrules the data gets a warning, and a given one does not", {
  fit <- function(...) without_mixing_warning(gpu_glm(..., method = "bayes", seed = 1))
  expect_warning(
    fit(temp ~ activ, Gamma("log"), beaver2), "pulls `shape`", class = "gpubase_input_warning"
  )
  expect_warning(fit(I(mpg + 1e4) ~ 0 + factor(cyl), gaussian, mtcars), "`sigma`")
  expect_warning(fit(I(100 * carb) ~ 1, poisson("identity"), mtcars), "pulls `\\(Intercept\\)`")
  expect_silent(fit(temp ~ activ, Gamma("log"), beaver2, prior_aux = gpu_prior(0, 10)))
})

test_that("group terms do not hide a default prior that overrules the data", {
  deaths <- data.frame(y = c(Seatbelts[, "DriversKilled"]), year = rep(1969:1984, each = 12))
  fit <- function(...) {
    without_mixing_warning(
      gpu_glm(y ~ (1 | year), poisson("identity"), deaths, method = "bayes", seed = 1, ...)
    )
  }
  expect_warning(fit(), "pulls `\\(Intercept\\)`", class = "gpubase_input_warning")
  wide <- expect_silent(fit(prior_intercept = gpu_prior(0, 1000)))
  expect_equal(nlme::fixef(wide)[[1]], mean(deaths$y), tolerance = 0.01)
  expect_input_error(predict(wide, deaths, allow.new.levels = TRUE), "always takes new levels")
})

test_that("the deviations that `prior_sd` does not name keep their default", {
  scales <- function(...) {
    suppressWarnings(gpu_glm(
      weight ~ Time + (Time | Chick), gaussian, ChickWeight, method = "nuts", warmup = 0, draws = 4,
      max_treedepth = 1, ...
    ))$prior$sd$scale
  }
  named <- scales(prior_sd = gpu_prior(0, c(sd_Chick__Time = 7)))
  expect_equal(unname(named), c(2.5 * sd(ChickWeight$weight), 7))
  expect_input_error(scales(prior_sd = gpu_prior(0, c(Time = 7))), "`sd_Chick__Time`")
})
