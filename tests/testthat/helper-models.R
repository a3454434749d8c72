tight <- list(epsilon = 1e-12, maxit = 100)

simulate_logit <- function(rows, columns, strength = 1) {
  x <- matrix(rnorm(rows * columns), rows, dimnames = list(NULL, paste0("x", seq_len(columns))))
  slopes <- rnorm(columns, sd = strength / sqrt(columns))
  data.frame(y = rbinom(rows, 1, plogis(0.5 + x %*% slopes)), x)
}

# Every kind of column and response that a formula can use.
survey <- function(rows = 400) {
  data <- data.frame(
    age = runif(rows, 20, 70), dose = rexp(rows), w = rpois(rows, 2), exposure = runif(rows),
    group = factor(sample(c("a", "b", "c"), rows, TRUE)), sex = sample(c("f", "m"), rows, TRUE),
    grade = ordered(sample(4, rows, TRUE)), smokes = runif(rows) < 0.3, trials = rpois(rows, 6)
  )
  chance <- plogis(-2 + 0.03 * data$age + 0.6 * data$dose + 0.5 * (data$group == "b"))
  data$y <- rbinom(rows, 1, chance)
  data$successes <- rbinom(rows, data$trials, chance)
  data$gappy <- replace(rnorm(rows), c(3, 50, 51), NA)
  data
}

# The same call, made to glm() and run until it has converged.
as_glm_call <- function(fit, control = tight, envir = parent.frame()) {
  call <- fit$call
  call[[1]] <- quote(glm)
  call$family <- quote(binomial)
  call$control <- control
  suppressWarnings(eval(call, envir))
}

# glm() takes its standard errors from the last iterate but one, so it gets a second run.
converged_glm <- function(fit, envir = parent.frame()) {
  first <- as_glm_call(fit, envir = envir)
  fit$call$start <- unname(replace(coef(first), is.na(coef(first)), 0))
  second <- as_glm_call(fit, envir = envir)
  second$call$start <- NULL
  second
}

expect_same_estimates <- function(fit, reference) {
  testthat::expect_identical(is.na(coef(fit)), is.na(coef(reference)))
  ours <- summary(fit)$coefficients
  theirs <- summary(reference)$coefficients
  expect_within(ours[, 1], theirs[, 1], 1e-6 * pmax(abs(theirs[, 1]), theirs[, 2]))
  expect_relative(ours[, 2], theirs[, 2], 1e-5)
}

expect_like_glm <- function(fit, reference = converged_glm(fit, parent.frame())) {
  expect_same_estimates(fit, reference)
  for (name in c("deviance", "null.deviance", "aic", "df.residual", "df.null", "rank")) {
    testthat::expect_equal(fit[[name]], reference[[name]], tolerance = 1e-8, label = name)
  }
  testthat::expect_true(fit$converged)
}

# The smallest design whose fit starts from a sample of its rows.
tall_design <- function(rows = 51237, columns = 63) {
  x <- matrix(rnorm(rows * columns), rows, dimnames = list(NULL, paste0("x", seq_len(columns))))
  eta <- 0.3 + x[, 1] - x[, 2] / 2
  list(x = x, eta = eta, y = rbinom(rows, 1, plogis(eta)))
}

# glm.fit() must stay at the estimate, and find the same errors there.
expect_maximum <- function(fit, x, y, family = binomial(), ...) {
  start <- replace(coef(fit), is.na(coef(fit)), 0)
  reference <- suppressWarnings(glm.fit(cbind(1, x), y, family = family, start = start, ...))
  theirs <- summary.glm(reference)$coefficients
  ours <- summary(fit)$coefficients
  testthat::expect_identical(is.na(unname(coef(fit))), is.na(unname(reference$coefficients)))
  expect_within(unname(ours[, 1]), unname(theirs[, 1]), 1e-6 * pmax(abs(theirs[, 1]), theirs[, 2]))
  expect_relative(unname(ours[, 2]), unname(theirs[, 2]), 1e-5)
  testthat::expect_equal(fit$deviance, reference$deviance, tolerance = 1e-10)
  testthat::expect_true(fit$converged)
}
