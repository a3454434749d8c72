set.seed(3)
data <- survey(150)
fit <- gpu_logit_fit(
  y ~ gappy + group + offset(exposure), data, na.action = na.exclude, method = "nuts", seed = 1
)
draws <- as.matrix(fit)
complete <- !is.na(data$gappy)
design <- model.matrix(~ gappy + group, data)
eta <- sweep(draws %*% t(design), 2, data$exposure[complete], "+")

test_that("summaries are those of the draws", {
  expect_identical(dim(draws), c(4000L, 4L))
  expect_identical(draws[1001, ], as.array(fit)[1, 2, ])
  expect_equal(coef(fit), colMeans(draws))
  expect_equal(vcov(fit), cov(draws))
  expect_equal(confint(fit), t(apply(draws, 2, quantile, c(0.025, 0.975))), ignore_attr = TRUE)
  expect_equal(
    confint(fit, "gappy", 0.5)[1, ], c(`25 %` = 1, `75 %` = 1) * quantile(draws[, 2], c(0.25, 0.75))
  )
  expect_equal(summary(fit)$coefficients[, "sd"], apply(draws, 2, sd))
  expect_identical(nobs(fit), 147L)
  expect_equal(model.matrix(fit), design)
  expect_output(print(fit), "147 rows; 4 chains of 1,000 warm-up.*3 observations deleted.*ess_tail")
})

test_that("predictions average over the draws", {
  expect_equal(predict(fit)[complete], colMeans(eta))
  expect_equal(fitted(fit)[complete], colMeans(plogis(eta)))
  expect_equal(unname(residuals(fit)), data$y - unname(fitted(fit)))
  predicted <- predict(
    fit, data[1:4, ], "response", interval = "credible", level = 0.9, se.fit = TRUE
  )
  chances <- plogis(eta[, "4"])
  expect_equal(
    unname(predicted$fit[4, ]), c(mean(chances), quantile(chances, c(0.05, 0.95), names = FALSE))
  )
  expect_equal(predicted$se.fit[["4"]], sd(chances))
  expect_true(all(is.na(predicted$fit[3, ])))
  many <- data[rep(c(1, 2, 4), 500), ]
  expect_equal(unname(predict(fit, many, "response")), rep(unname(fitted(fit)[c(1, 2, 4)]), 500))
  expect_input_error(predict(fit, interval = "prediction"), "`interval`")
})

test_that("what needs a maximum refuses a sample", {
  mle <- gpu_logit_fit(y ~ gappy, data)
  for (method in c(AIC, BIC, logLik, anova, drop1, deviance, function(fit) anova(mle, fit))) {
    expect_input_error(method(fit), "maximum-likelihood fit")
  }
})

test_that("traces and intervals are drawn, and leave the settings as they were", {
  withr::local_pdf(NULL)
  grDevices::dev.control("enable")
  settings <- graphics::par("mfrow", "mar")
  for (type in c("trace", "intervals", "trace")) {
    plot(fit, type)
    expect_gt(length(grDevices::recordPlot()[[1]]), 5)
    expect_equal(graphics::par("mfrow", "mar"), settings)
  }
})

test_that("posterior takes the fit", {
  skip_if_not_installed("posterior")
  expect_equal(unclass(posterior::as_draws_array(fit)), as.array(fit), ignore_attr = TRUE)
  for (convert in c(posterior::as_draws_df, posterior::as_draws_matrix, posterior::as_draws_list)) {
    expect_identical(posterior::variables(convert(fit)), colnames(draws))
  }
  theirs <- posterior::summarise_draws(fit, "rhat", "ess_bulk", "ess_tail")
  expect_equal(vapply(theirs[-1], as.double, numeric(4)), fit$convergence, ignore_attr = TRUE)
})

test_that("bayesplot takes the fit", {
  skip_if_not_installed("bayesplot")
  expect_equal(bayesplot::mcmc_intervals_data(fit)$m, unname(apply(draws, 2, median)))
  expect_identical(bayesplot::mcmc_trace_data(fit)$n_chains[[1]], 4L)
})

test_that("rstantools' generics give draws by rows", {
  skip_if_not_installed("rstantools")
  expect_equal(rstantools::posterior_linpred(fit), eta)
  expect_equal(rstantools::posterior_epred(fit, newdata = data[1:2, ]), plogis(eta[, 1:2]))
  expected <- t(dbinom(data$y[complete], 1, t(plogis(eta)), log = TRUE))
  expect_equal(rstantools::log_lik(fit), expected)
  expect_equal(rstantools::log_lik(fit, newdata = data[1:2, ]), expected[, 1:2])
  expect_within(colMeans(rstantools::posterior_predict(fit)), colMeans(plogis(eta)), 0.04)
})

test_that("binomial counts keep their trials and weights", {
  skip_if_not_installed("rstantools")
  counts <- gpu_logit_fit(
    cbind(successes, trials - successes) ~ dose, data, weights = w, method = "nuts", seed = 1
  )
  chances <- rstantools::posterior_epred(counts)
  expected <- t(data$w * dbinom(data$successes, data$trials, t(chances), log = TRUE))
  expect_equal(rstantools::log_lik(counts), expected)
  expect_within(
    colMeans(rstantools::posterior_predict(counts)), data$trials * colMeans(chances), 0.15
  )
  fresh <- data.frame(dose = 1, successes = 0, trials = 1000, w = 1)
  expect_relative(
    mean(rstantools::posterior_predict(counts, newdata = fresh)),
    1000 * predict(counts, fresh, "response"), 0.01
  )
})

test_that("loo() gives what it gives for the whole matrix", {
  skip_if_not_installed("loo")
  pointwise <- t(dbinom(data$y[complete], 1, t(plogis(eta)), log = TRUE))
  efficiency <- loo::relative_eff(exp(pointwise), chain_id = rep(1:4, each = 1000))
  expected <- loo::loo(pointwise, r_eff = efficiency)
  expect_equal(loo::loo(fit)$estimates, expected$estimates, tolerance = 1e-5)
})
