skip_if_not_installed("rstantools")
set.seed(1)
data <- claims(150)
x <- model.matrix(~ age + dose + group, data)
case_fit <- function(case, ...) {
  formula <- case_formula(case, "age + dose + group + offset(shift)")
  gpu_glm(formula, case$family, data, method = "bayes", seed = 1, ...)
}
fit <- case_fit(sampled_cases()[[4]])
draws <- as.matrix(fit)

test_on_devices("every family has its means and log-likelihoods for each draw", {
  for (case in sampled_cases()) {
    fit <- without_mixing_warning(case_fit(case, warmup = 100, draws = 50, device = "cpu"))
    fit$origin$estimate$device <- device
    chosen <- as.matrix(fit)[10 * (1:20), ]
    means <- case_means(case, chosen, x, data$shift)
    expect_equal(rstantools::posterior_epred(fit, ndraws = 20), means)
    densities <- case_densities(case, chosen, x, data[[case$response]], data$shift)
    expect_equal(unname(rstantools::log_lik(fit, ndraws = 20)), densities)
    expect_equal(unname(rstantools::log_lik(fit, data[4:9, ], ndraws = 20)), densities[, 4:9])
    expect_equal(
      predict(fit, type = "response", interval = "credible", level = 0.8, ndraws = 20),
      cbind(
        fit = colMeans(means), lwr = apply(means, 2, quantile, 0.1),
        upr = apply(means, 2, quantile, 0.9)
      )
    )
  }
  expect_input_error(predict(fit, ndraws = 201), "`ndraws`")
})

test_that("new responses follow each family's own density", {
  for (case in sampled_cases()) {
    fit <- case_fit(case, device = "cpu")
    responses <- rstantools::posterior_predict(fit, data[rep(1, 10), ])
    is_discrete <- case$response != "size"
    grid <- if (is_discrete) 0:60 else 0.05 * (1:600) - 10 * identical(case$auxiliary, "sigma")
    densities <- case_densities(
      case, as.matrix(fit)[1:200 * 20, ], x[rep(1, length(grid)), ], grid, data$shift[[1]]
    )
    mass <- colMeans(exp(densities))
    below <- cumsum(mass) / sum(mass)
    expect_within(ecdf(responses)(grid + 0.025), below, 0.015)
    ends <- rstantools::predictive_interval(fit, 0.8, data[1, ])
    expect_identical(dimnames(ends), list("1", c("10%", "90%")))
    expect_within(c(ends), grid[findInterval(c(0.1, 0.9), below) + 1], if (is_discrete) 1 else 0.25)
  }
})

test_that("simulate() gives responses in the form of the fit's own, and a seed repeats them", {
  before <- .Random.seed
  simulated <- simulate(fit, 300, seed = 1)
  expect_identical(.Random.seed, before)
  expect_identical(dim(simulated), c(150L, 300L))
  expect_identical(simulate(fit, 300, seed = 1), simulated)
  expect_relative(rowMeans(simulated), fitted(fit), 0.1)
  counts <- gpu_glm(cbind(hits, misses) ~ age, binomial, data, method = "bayes", seed = 1)
  expect_equal(rowSums(simulate(counts)$sim_1), rep(5, 150))
  shares <- gpu_glm(
    hits / 5 ~ age, binomial, data, weights = hits + misses, method = "bayes", seed = 1
  )
  expect_setequal(5 * unlist(simulate(shares, 50)), 0:5)
})

test_that("bayes_R2() weighs the variance of the means against that of the model", {
  ratio <- function(means, variances) 1 / (1 + rowMeans(variances) / apply(means, 1, var))
  means <- case_means(sampled_cases()[[4]], draws, x, data$shift)
  expect_equal(rstantools::bayes_R2(fit), ratio(means, means^2 / draws[, "shape"]))
  for (case in sampled_cases()[c(1:3, 5:7)]) {
    other <- case_fit(case)
    means <- rstantools::posterior_epred(other)
    errors <- rstantools::posterior_predict(other) - means
    expect_relative(
      mean(rstantools::bayes_R2(other)), mean(ratio(means, 0 * means + mean(errors^2))), 0.04
    )
  }
  counts <- gpu_glm(cbind(hits, misses) ~ age, binomial, data, method = "bayes", seed = 1)
  chances <- rstantools::posterior_epred(counts)
  expect_equal(rstantools::bayes_R2(counts), ratio(5 * chances, 5 * chances * (1 - chances)))
})

test_that("intervals, priors and tables have all the parameters that they should", {
  expect_equal(rstantools::posterior_interval(fit), t(apply(draws, 2, quantile, c(0.05, 0.95))))
  expect_equal(c(confint(fit, "shape", 0.5)), unname(quantile(draws[, "shape"], c(0.25, 0.75))))
  expect_identical(rownames(confint(fit)), colnames(x))
  expect_equal(vcov(fit), cov(draws[, 1:5]))
  priors <- rstantools::prior_summary(fit)
  expect_identical(priors$parameter, colnames(draws))
  expect_identical(priors$prior[c(1, 2, 6)], c(
    "normal(0, 2.5) at the predictors' means",
    paste0("normal(0, ", signif(2.5 / sd(data$age), 3), ")"),
    "exponential(rate = 1) (the default)"
  ))
  skip_if_not_installed("broom")
  tidied <- broom::tidy(fit, conf.int = TRUE, exponentiate = TRUE)
  expect_equal(tidied$estimate, exp(unname(coef(fit))))
  expect_equal(tidied$conf.high, exp(unname(confint(fit)[, 2])))
})

test_that("bayesplot's checks and diagnostics take the fit", {
  skip_if_not_installed("bayesplot")
  skip_if_not_installed("posterior")
  rhats <- apply(as.array(fit), 3, posterior::rhat)
  expect_equal(bayesplot::rhat(fit), rhats)
  expect_equal(posterior::rhat(fit), rhats)
  expect_equal(
    bayesplot::neff_ratio(fit, "age"), c(age = posterior::ess_bulk(as.array(fit)[, , 2]) / 4000)
  )
  logs <- bayesplot::log_posterior(fit)
  expect_identical(logs$Value[logs$Chain == 2], unname(fit$sampler[, 2, "lp__"]))
  nuts <- gpu_glm(size ~ age, Gamma("log"), data, method = "nuts", seed = 1)
  records <- bayesplot::nuts_params(nuts)
  expect_identical(records$Value[records$Parameter == "energy__"], c(nuts$sampler[, , "energy__"]))
  expect_s3_class(bayesplot::mcmc_nuts_energy(records), "ggplot")
  expect_input_error(bayesplot::nuts_params(fit, "divergent__"), "`method = \"nuts\"`")

  overlay <- bayesplot::pp_check(fit)$data
  expect_identical(overlay$value[overlay$is_y], data$size)
  expect_identical(max(overlay$rep_id, na.rm = TRUE), 50L)
  grouped <- bayesplot::pp_check(fit, "stat_grouped", ndraws = 30, group = "sex")$layers[[2]]$data
  expect_equal(grouped$value, c(tapply(data$size, data$sex, mean)), ignore_attr = TRUE)
  expect_input_error(bayesplot::pp_check(fit, "nonsense"), "`plotfun`")
})

test_that("emmeans works on the draws", {
  skip_if_not_installed("emmeans")
  fit <- gpu_logit_fit(event ~ age + group, data, method = "bayes", seed = 1)
  grid <- cbind(1, mean(data$age), rbind(0, diag(2)))
  means <- emmeans::emmeans(fit, ~group)
  expect_equal(means@post.beta, as.matrix(fit), ignore_attr = TRUE)
  expect_equal(means@linfct, grid, ignore_attr = TRUE)
  expect_equal(
    emmeans::regrid(means)@post.beta, plogis(tcrossprod(as.matrix(fit), grid)), ignore_attr = TRUE
  )
})

test_on_devices("effects are those of each draw", {
  fit <- without_mixing_warning(gpu_glm(
    count ~ poly(age, 2) + group * dose + offset(dose / 9), poisson, data, method = "bayes",
    draws = 50, warmup = 50, seed = 1
  ))
  average <- function(data) {
    design <- model.matrix(delete.response(terms(fit)), data, xlev = fit$xlevels)
    colMeans(exp(tcrossprod(design, as.matrix(fit)) + data$dose / 9))
  }
  slope <- function(name) {
    moved <- function(step) average(replace(data, name, data[[name]] + step))
    (moved(1e-5) - moved(-1e-5)) / 2e-5
  }
  at <- function(level) average(replace(data, "group", level))
  expected <- unname(cbind(slope("age"), at("b") - at("a"), at("c") - at("a"), slope("dose")))
  effects <- gpu_effects(fit, level = 0.9)
  expect_identical(effects$contrast, c("dY/dX", "b - a", "c - a", "dY/dX"))
  expect_equal(effects$estimate, colMeans(expected), tolerance = 1e-6)
  expect_equal(effects$std.error, apply(expected, 2, sd), tolerance = 1e-6)
  expect_equal(effects$conf.low, apply(expected, 2, quantile, 0.05), tolerance = 1e-6)
  expect_input_error(gpu_effects(fit, vcov = vcov(fit)), "would be ignored")
})

test_that("the response of new rows is made as the fit's own was", {
  posterior <- function(...) gpu_glm(..., data = data, method = "bayes", seed = 1)
  scaled <- posterior(scale(size) ~ age)
  expect_equal(rstantools::log_lik(scaled, data[1:3, ]), rstantools::log_lik(scaled)[, 1:3])
  events <- posterior(event ~ age, binomial)
  expect_input_error(
    rstantools::log_lik(events, data.frame(age = 0, event = factor(1))), "is a factor in `newdata`"
  )
  data$sex <- factor(data$sex)
  sexes <- posterior(sex ~ age, binomial)
  expect_input_error(rstantools::log_lik(sexes, data.frame(age = 0, sex = 1)), "new levels `1`")
  expect_identical(levels(simulate(sexes)$sim_1), c("f", "m"))
})

test_that("weights are the trials of new rows, and missing values give no response", {
  counts <- with(data, gpu_glm_fit(age, cbind(hits, misses), binomial, method = "bayes", seed = 1))
  expect_input_error(rstantools::posterior_predict(counts, 0), "as `weights`")
  responses <- expect_silent(rstantools::posterior_predict(counts, c(0, NA), weights = c(900, 5)))
  expect_relative(mean(responses[, 1]), 900 * predict(counts, 0, "response"), 0.01)
  expect_true(all(is.na(responses[, 2])))
  expect_input_error(rstantools::posterior_predict(fit, data[1, ], weights = 2), "would be ignored")
})

test_that("checks and simulations take a fit that left rows out", {
  skip_if_not_installed("bayesplot")
  skip_if_not_installed("loo")
  data$age[2:3] <- NA
  fit <- gpu_glm(size ~ age, gaussian, data, na.action = na.exclude, method = "bayes", seed = 1)
  expect_identical(which(is.na(simulate(fit)$sim_1)), 2:3)
  grouped <- bayesplot::pp_check(fit, "stat_grouped", 9, group = data$sex)$layers[[2]]$data
  expect_equal(grouped$value, as.vector(tapply(data$size[-(2:3)], data$sex[-(2:3)], mean)))
  for (plot in c("loo_pit_qq", "loo_intervals")) {
    drawn <- suppressWarnings(suppressMessages(bayesplot::pp_check(fit, plot)))
    expect_identical(nrow(drawn$data), 148L)
  }
  expect_input_error(bayesplot::pp_check(fit, mean), "`plotfun`")
  light <- without_mixing_warning(
    update(fit, event ~ age, family = binomial, weights = rep(1e-3, 150))
  )
  expect_true(all(rstantools::bayes_R2(light) > 0 & rstantools::bayes_R2(light) < 1))
})
