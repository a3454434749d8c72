test_on_devices("users' functions give the fits of glm() and gpu_mle()", {
  d <- transform(family_data(), trials = count + w)
  binomial_rows <- function(y, p) dbinom(y[, "count"], rowSums(y), p, log = TRUE)
  fit <- expect_silent(
    gpu_glm(cbind(count, w) ~ x + g, gpu_family(as_users(binomial_rows), "logit"), d)
  )
  reference <- glm(cbind(count, w) ~ x + g, binomial, d, epsilon = 1e-12)
  expect_equal(vcov(fit), vcov(reference), tolerance = 1e-6)
  expect_equal(c(logLik(fit)), c(logLik(reference)))
  expect_equal(fitted(fit), fitted(reference), tolerance = 1e-7)

  tobit <- function(y, mu, sigma, limit = 100) {
    rows <- dnorm(y, mu, sigma, log = TRUE)
    rows[y <= limit] <- pnorm(limit, mu, sigma, log.p = TRUE)[y <= limit]
    rows
  }
  box_cox <- function(y, mu, sigma, power) {
    z <- ifelse(abs(power) < 1e-8, log(y), (y^power - 1) / power)
    dnorm(z, mu, sigma, log = TRUE) + (power - 1) * log(y)
  }
  for (case in list(list(as_users(tobit), d$size), list(as_users(box_cox), exp(d$share + d$z)))) {
    y <- case[[2]]
    fit <- expect_silent(gpu_glm(y ~ x, gpu_family(case[[1]], c(sigma = "log")), d))
    whole <- function(b) {
      -sum(
        do.call(
          case[[1]], c(list(y, b[[1]] + b[[2]] * d$x, exp(b[[3]])), lapply(b[-(1:3)], rep, 300))
        )
      )
    }
    expected <- gpu_mle(unname(coef(fit)) + 0.05, as_users(whole), device = "cpu")
    expect_equal(unname(coef(fit)), unname(coef(expected)), tolerance = 1e-6)
    expect_equal(unname(vcov(fit)), unname(vcov(expected)), tolerance = 1e-6)
  }
})

test_on_devices("a function that cannot be recorded gets differences, and one message", {
  d <- transform(family_data(), angle = 0.5 * x + rnorm(300, 0, 0.5))
  von_mises <- function(y, mu, kappa) kappa * cos(y - mu) - log(2 * pi * besselI(kappa, 0))
  expect_message(
    fit <- gpu_glm(angle ~ x, gpu_family(as_users(von_mises), c(kappa = "log"), kappa = ~z), d),
    "besselI",
    class = "gpubase_derivative_message"
  )
  rows <- function(b) von_mises(d$angle, b[[1]] + b[[2]] * d$x, exp(b[[3]] + b[[4]] * d$z))
  scores <- differences_of(rows, coef(fit))
  covariance <- solve(-differences_of(function(b) colSums(differences_of(rows, b)), coef(fit)))
  expect_identical(fit$derivatives, "numerical")
  expect_lt(max(abs(colSums(scores))), 1e-4)
  expect_equal(unname(vcov(fit)), covariance, tolerance = 1e-5)
  expect_equal(
    unname(vcov(fit, type = "HC0")), covariance %*% crossprod(scores) %*% covariance,
    tolerance = 1e-5
  )
})

test_that("a fit needs no start, whatever the parameters' units and links", {
  set.seed(4)
  d <- family_data()
  for (unit in c(1e-6, 1, 1e8)) {
    d$y <- unit * exp(d$size / 20)
    expected <- coef(lm(log(y) ~ x, d))
    for (link in c("identity", "log")) {
      family <- gpu_family(as_users(\(y, mu, s) dlnorm(y, mu, s, log = TRUE)), c(s = link))
      expect_equal(coef(expect_silent(gpu_glm(y ~ x, family, d)))[1:2], expected, tolerance = 1e-7)
      family <- gpu_family(as_users(\(y, mu, s) dnorm(y, mu, s, log = TRUE)), c(s = link))
      fit <- expect_silent(gpu_glm(y - mean(y) ~ x, family, d))
      expect_equal(c(logLik(fit)), c(logLik(lm(y ~ x, d))))
    }
    family <- gpu_family(as_users(\(y, mu, k) dgamma(y, k, k / mu, log = TRUE)), c("log", "log"))
    expected <- coef(glm(y ~ x, Gamma("log"), d, epsilon = 1e-14, maxit = 100))
    expect_equal(coef(expect_silent(gpu_glm(y ~ x, family, d)))[1:2], expected, tolerance = 1e-6)
  }
})

test_that("a function that tells a recording from numbers is found out", {
  set.seed(1)
  d <- family_data()
  sly <- function(y, mu) dpois(y, mu * if (is.object(mu)) 2 else 1, log = TRUE)
  expect_message(fit <- gpu_glm(count ~ x, gpu_family(as_users(sly), "log"), d), "differs")
  expect_equal(coef(fit), coef(glm(count ~ x, poisson, d)), tolerance = 1e-6)
})

test_that("`mean` gives predictions and effects, and a changed function is noticed", {
  set.seed(2)
  d <- family_data()
  shift <- 0
  density <- as_users(function(y, mu, sigma) dlnorm(y, mu + shift, sigma, log = TRUE))
  family <- gpu_family(density, c(sigma = "log"), mean = function(sigma, mu) exp(mu + sigma^2 / 2))
  fit <- gpu_glm(share ~ x, family, d)
  means <- exp(coef(fit)[[1]] + coef(fit)[[2]] * d$x + exp(2 * coef(fit)[[3]]) / 2)
  expect_equal(unname(fitted(fit)), means)
  expect_equal(gpu_effects(fit)$estimate, mean(means) * coef(fit)[[2]])
  expect_equal(predict(fit, d[1, ], "sigma")[[1]], exp(coef(fit)[[3]]))
  expect_input_error(simulate(fit), "`random`")
  environment(density)$shift <- 1
  expect_input_error(confint(fit), "has changed")
  expect_input_error(drop1(fit), "has changed")
  expect_input_error(vcov(fit, type = "HC0"), "has changed")
})

test_that("functions that mix rows, or are no log-likelihood of rows, are refused", {
  set.seed(3)
  d <- family_data()
  fit <- function(f, ...) gpu_glm(size ~ x, gpu_family(as_users(f), ...), d)
  mixing <- c(
    function(y, mu) -(y - mean(y) - mu)^2, function(y, mu) -(y - mu)^2 - mean(mu^2),
    function(y, mu) -cumsum(y - mu)^2, function(y, mu) -(y - mu)^2 / length(y),
    function(y, mu) -(y - mu)^2 * seq_along(y), function(y, mu) -(rank(y) - mu)^2,
    function(y, mu) -(y - mu - rnorm(length(y)))^2
  )
  for (f in mixing) expect_input_error(fit(f), "mixes rows")
  expect_input_error(fit(function(y, mu) -sum((y - mu)^2)), "one number for each row")
  expect_input_error(fit(function(y, mu) -(y - mu - d$z)^2), "`cbind()`")
  expect_input_error(fit(function(y, mu) (y - mu)^2), "wrong sign")
  expect_input_error(fit(function(y, mu) stop("no such density")), "no such density")
  expect_input_error(fit(function(y, mu) log(-y^2 - mu^2)), "not finite")
  expect_warning(fit(function(y, mu) -abs(y - mu)), "kink", class = "gpubase_convergence_warning")
  expect_input_error(residuals(fit(function(y, mu) -(y - mu)^2)), "`mean`")
  expect_input_error(fit(function(y) y), "named parameters")
  expect_input_error(fit(function(y, mu) y, c(sigma = "log")), "`link`")
  expect_input_error(fit(function(y, mu) y, mu = ~z), "no argument `mu`")
  expect_warning(
    fit(function(y, a, b) -(y - a - b)^2), "identify", class = "gpubase_convergence_warning"
  )
})
