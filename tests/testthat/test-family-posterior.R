skip_if_not_installed("survival")

# The moments of two or three coefficients, from a grid about the draws.
grid_moments <- function(fit, log_density, points = 41) {
  axes <- lapply(asplit(as.matrix(fit), 2), function(x) {
    seq(mean(x) - 7 * sd(x), mean(x) + 7 * sd(x), length.out = points)
  })
  grid <- as.matrix(expand.grid(axes))
  logs <- suppressWarnings(apply(grid, 1, log_density))
  masses <- proportions(exp(replace(logs - max(logs, na.rm = TRUE), is.na(logs), -Inf)))
  mean <- colSums(grid * masses)
  list(mean = mean, sd = sqrt(colSums(grid^2 * masses) - mean^2))
}

test_on_devices("posteriors have the moments that quadrature gives, with the default priors", {
  d <- family_data(40)
  d$three <- factor(pmax(as.integer(d$rating), 2))
  slope_prior <- function(b) dnorm(b, 0, 2.5 / sd(d$x), log = TRUE)
  ordinal <- function(b) {
    cuts <- c(-Inf, b[1:2], Inf)
    y <- as.integer(d$three)
    sum(log(plogis(cuts[y + 1] - b[[3]] * d$x) - plogis(cuts[y] - b[[3]] * d$x))) +
      sum(dnorm(b[1:2] - b[[3]] * mean(d$x), 0, 2.5, log = TRUE)) + slope_prior(b[[3]])
  }
  hurdle <- function(b) {
    mean <- exp(b[[1]] + b[[2]] * d$x)
    positive <- plogis(b[[3]]) * dpois(d$count, mean) / (1 - exp(-mean))
    sum(log(ifelse(d$count > 0, positive, plogis(-b[[3]])))) + slope_prior(b[[2]]) +
      sum(dnorm(c(b[[1]] + b[[2]] * mean(d$x), b[[3]]), 0, 2.5, log = TRUE))
  }
  fit <- gpu_glm(count ~ x, gpu_family("hurdle_poisson", zero = ~1), d, method = "bayes", seed = 1)
  expect_posterior(fit, grid_moments(fit, hurdle, 31))
  skip_if_brief(device)
  fit <- gpu_glm(three ~ x, gpu_family("ordinal"), d, method = "nuts", seed = 1)
  expect_posterior(fit, grid_moments(fit, ordinal, 31))
})

test_that("given priors replace the defaults, and the prior alone can be sampled", {
  set.seed(1)
  d <- family_data(100)
  sample_with <- function(...) {
    gpu_glm(share ~ x + g, gpu_family("beta"), d, method = "bayes", seed = 1, ...)
  }
  prior <- sample_with(
    prior = gpu_prior(c(gb = 1), 0.5), prior_intercept = gpu_prior(c(2, 3), 1), prior_only = TRUE
  )
  expect_posterior(
    prior, list(mean = c(2, 0, 1, 0, 3), sd = c(1, 2.5 / sd(d$x), 0.5, 2.5 / sd(d$g == "c"), 1))
  )
  expect_output(print(prior), "prior alone")
  expect_input_error(sample_with(prior_aux = gpu_prior(0, 1)), "`prior_intercept`")
  expect_input_error(sample_with(prior_intercept = gpu_prior(c(x = 0), 1)), "intercepts")
  expect_input_error(sample_with(prior = gpu_prior(0, Inf), prior_only = TRUE), "flat")
  expect_input_error(
    gpu_glm(
      choice ~ I(choice == "s" & z < 0.5), gpu_family("multinomial"), d, method = "bayes",
      prior = gpu_prior(0, Inf), prior_intercept = gpu_prior(0, Inf)
    ),
    "no posterior"
  )
})

test_that("the workflow computes each draw's likelihoods, means and effects", {
  for (package in c("rstantools", "loo", "emmeans", "bayesplot")) skip_if_not_installed(package)
  set.seed(2)
  d <- family_data()
  for (name in names(main_family_cases())) {
    case <- main_family_cases()[[name]]
    fit <- without_mixing_warning(
      fit_case(case, d, method = "bayes", seed = 1, chains = 2, warmup = 150, draws = 100)
    )
    maximum <- fit_case(case, d)
    expect_lt(max(abs(coef(fit) - coef(maximum)) / sqrt(diag(vcov(maximum)))), 0.8)
    draws <- as.matrix(fit)
    of_draws <- function(f) unname(t(apply(draws, 1, function(b) c(f(b)))))
    likelihoods <- of_draws(function(b) d$w * case$rows(b, d))
    expect_equal(unname(rstantools::log_lik(fit)), likelihoods, info = name)
    expect_equal(unname(rstantools::log_lik(fit, d[5:9, ])), likelihoods[, 5:9])
    waic <- function(x) suppressWarnings(loo::waic(x))$estimates
    expect_equal(waic(fit), waic(likelihoods))
    means <- of_draws(function(b) case$mean(b, d[1:4, ]))
    factors <- if (name == "weibull") gamma(1 + exp(draws[, 5])) else 1
    expect_equal(c(rstantools::posterior_epred(fit, d[1:4, ])), c(means * factors))
    expect_equal(unname(c(predict(fit, d[1:4, ]))), colMeans(means))
    effects <- gpu_effects(fit, ndraws = 2)
    by_hand <- apply(draws[c(100, 200), ], 1, effects_by_hand(case, d, effects$term))
    expect_equal(unname(attr(effects, "draws")), t(by_hand), tolerance = 1e-6, info = name)
    expect_identical(dim(rstantools::posterior_predict(fit, d[1:4, ], ndraws = 5)), 5:4)
    expect_identical(dim(simulate(fit, 2)), c(300L, 2L))
    if (name == "weibull") {
      expect_input_error(bayesplot::pp_check(fit), "not censored")
    } else {
      expect_s3_class(bayesplot::pp_check(fit, ndraws = 2), "ggplot")
    }
    expect_s4_class(emmeans::emmeans(fit, "g", data = d), "emmGrid")
    expect_equal(predict(unserialize(serialize(fit, NULL))), predict(fit))
  }
})

test_that("cross-validation by refits agrees with loo()", {
  skip_if_not_installed("loo")
  set.seed(3)
  fit <- gpu_glm(rating ~ x, gpu_family("ordinal"), family_data(), method = "bayes", seed = 1)
  expect_equal(loo::kfold(fit, 4)$pointwise[, 1], loo::loo(fit)$pointwise[, 1], tolerance = 0.1)
  ends <- predict(fit, data.frame(x = 0:1), interval = "credible")
  expect_identical(dim(ends), c(2L, 4L, 3L))
  expect_true(all(ends[, , "lwr"] < ends[, , "fit"] & ends[, , "fit"] < ends[, , "upr"]))
})
