test_that("both samplers match quadrature for every family", {
  skip_if_not_installed("posterior")
  set.seed(1)
  data <- claims(400)
  data$age <- round(2 * data$age) / 2
  # Rows that are alike are one with a weight, which keeps the quadrature quick.
  data$size <- round(data$size, 1)
  for (case in sampled_cases()) {
    fits <- lapply(c("bayes", "nuts"), function(method) {
      gpu_glm(case_formula(case, "age"), case$family, data, method = method, draws = 3000, seed = 1)
    })
    expect_identical(vapply(fits, `[[`, "", "algorithm"), c("independence", "nuts"))
    draws <- as.matrix(fits[[1]])
    expect_identical(colnames(draws), c("(Intercept)", "age", case$auxiliary))
    y <- data[[case$response]]
    rows <- aggregate(list(w = y), list(age = data$age, y = y), length)
    unit <- if (case$family$family == "gaussian") sd(y) else 1
    centre <- if (case$family$family == "gaussian") mean(y) else 0
    axes <- lapply(asplit(draws, 2), function(x) mean(x) + sd(x) * seq(-6.4, 7.2, 0.8))
    exact <- grid_moments(axes, function(grid) {
      drop(case_densities(case, grid, cbind(1, rows$age), rows$y) %*% rows$w) +
        dnorm(grid[, 1] + mean(data$age) * grid[, 2], centre, 2.5 * unit, log = TRUE) +
        dnorm(grid[, 2], 0, 2.5 * unit / sd(data$age), log = TRUE) -
        if (ncol(grid) == 3) grid[, 3] / unit else 0
    })
    for (fit in fits) expect_posterior(fit, exact)
  }
})

test_on_devices("both samplers give the exact posterior of a normal linear model", {
  skip_if_not_installed("posterior")
  flat <- gpu_prior(0, Inf)
  for (rows in c(25, 2000)) {
    data <- claims(rows)
    reference <- lm(size ~ age + dose + I(1000 + age^2), data)
    # Under flat priors the coefficients are Student t, and sigma^-2 is gamma.
    freedom <- reference$df.residual - 1
    moment <- function(k) {
      (deviance(reference) / 2)^(k / 2) * exp(lgamma((freedom - k) / 2) - lgamma(freedom / 2))
    }
    exact <- list(
      mean = c(coef(reference), moment(1)),
      sd = sqrt(c(diag(summary(reference)$cov.unscaled) * moment(2), moment(2) - moment(1)^2))
    )
    for (method in c("bayes", "nuts")) {
      fit <- gpu_glm(
        formula(reference), gaussian, data, method = method, prior = flat, prior_intercept = flat,
        prior_aux = flat, warmup = 300, seed = 1
      )
      expect_identical(
        fit$algorithm, if (rows > 25 && method == "bayes") "independence" else "nuts"
      )
      expect_posterior(fit, exact)
    }
  }
  expect_equal(sigma(fit), mean(as.matrix(fit)[, "sigma"]))
})

test_that("more columns than rows, and a mode on the boundary, are sampled", {
  skip_if_not_installed("posterior")
  set.seed(1)
  x <- matrix(rnorm(40), 5)
  y <- rnorm(5)
  wide <- gpu_glm_fit(
    x, y, intercept = FALSE, method = "bayes", prior = gpu_prior(0, 1),
    prior_aux = gpu_prior(1, 0.25),
    draws = 4000, adapt_delta = 0.999, seed = 1
  )
  exact <- grid_moments(list(1:300 / 100), function(grid) {
    dnorm(grid, 1, 0.25, log = TRUE)[, 1] + vapply(grid, function(sigma) {
      covariance <- tcrossprod(x) + diag(sigma^2, 5)
      -(determinant(covariance)$modulus + sum(y * solve(covariance, y))) / 2
    }, 0)
  })
  expect_posterior(as.array(wide)[, , "sigma", drop = FALSE], exact)

  # The likelihood rises up to the end of the mean's range, so the posterior is an exponential.
  edge_fit <- function(y, family, start) {
    suppressWarnings(gpu_glm(
      rep(y, 20) ~ 1, family, method = "bayes", prior_intercept = gpu_prior(0, Inf), start = start,
      draws = 10000, seed = 1
    ))
  }
  expect_posterior(edge_fit(1, binomial("log"), -1), list(mean = -1 / 20, sd = 1 / 20))
  zeros <- edge_fit(0, poisson("identity"), 1)
  expect_match(zeros$reason, "no mode")
  expect_posterior(zeros, list(mean = 1 / 20, sd = 1 / 20))
})

test_that("a family without a known likelihood, or a needless prior, is refused", {
  fit <- function(family, ...) gpu_glm(carb ~ wt, family, mtcars, method = "bayes", ...)
  expect_input_error(fit(quasipoisson), "has no likelihood")
  expect_input_error(fit(quasi("log", "mu^2")), "has no likelihood")
  expect_input_error(fit(tweedie()), "does not know the likelihood")
  expect_input_error(fit(poisson, prior_aux = gpu_prior(0, 1)), "`prior_aux` would be ignored")
  expect_input_error(fit(gaussian, prior_aux = gpu_prior(0, 1:2)), "has 2 values")
  expect_input_error(fit(gaussian, metric = "round"), "`metric`")
  expect_input_error(
    gpu_glm(rep(3:4, 20) ~ 1, gpu_negbin(), method = "bayes", prior_aux = gpu_prior(0, Inf)),
    "improper"
  )
  expect_warning(
    gpu_glm(mpg ~ wt, poisson, mtcars, method = "bayes", seed = 1), "not whole",
    class = "gpubase_input_warning"
  )
})

test_on_devices("a seed repeats independent proposals exactly, on any number of threads", {
  draw <- function(seed) {
    as.array(gpu_glm(case ~ age + induced, binomial, infert, method = "bayes", seed = seed))
  }
  first <- draw(7)
  withr::with_options(list(gpubase.threads = 1), expect_identical(draw(7), first))
  expect_false(any(draw(8) == first))
  expect_false(any(first[, 1, ] %in% first[, 2, ]))
})
