skewed <- data.frame(
  x = c(-2.1, -1.6, -1.2, -0.9, -0.7, -0.4, -0.2, 0, 0.1, 0.3, 0.6, 0.9, 1.3, 1.7, 2.4),
  y = c(0, 0, 0, 0, 0, 1, 0, 1, 0, 1, 1, 1, 1, 1, 1)
)

sample_fit <- function(formula, data, ..., seed = 1) {
  gpu_logit_fit(formula, data, ..., method = "nuts", seed = seed)
}

normal_density <- function(values, scale) {
  dnorm(values, 0, scale, log = TRUE)
}

test_on_devices("a skewed posterior from 15 rows matches quadrature", {
  skip_if_not_installed("posterior")
  prior <- gpu_prior(0, 5)
  draws <- if (device == "cpu") 25000 else 2000
  fit <- sample_fit(
    y ~ x, skewed, prior = prior, prior_intercept = prior, draws = draws, adapt_delta = 0.95
  )
  log_prior <- function(grid) rowSums(normal_density(grid, 5))
  exact <- quadrature(cbind(1, skewed$x), skewed$y, log_prior, c(-10, 12), c(-4, 30))
  expect_gt(exact$third[[2]] / exact$sd[[2]]^3, 0.5)
  expect_posterior(fit, exact)
})

test_that("separated data, Student t priors, weights, offsets and counts match quadrature", {
  skip_if_not_installed("posterior")
  data <- transform(skewed, x = x + 3, sure = x > 0, w = rep(c(0, 0.5, 2), 5), shift = sin(1:15))
  x <- cbind(1, data$x)
  default_prior <- function(grid) {
    normal_density(grid %*% colMeans(x), 2.5)[, 1] + normal_density(grid[, 2], 2.5 / sd(data$x))
  }
  long_fit <- function(formula, ...) {
    sample_fit(formula, data, ..., draws = 10000, adapt_delta = 0.95, device = "cpu")
  }
  expect_posterior(
    long_fit(sure ~ x), quadrature(x, data$sure, default_prior, c(-45, 5), c(-2, 15))
  )

  counted <- gpu_logit_fit(
    cbind(2 * y, 1) ~ x, data,
    weights = w, offset = shift, method = "nuts", draws = 10000, seed = 2, device = "cpu",
    prior = gpu_prior(1, 0.5, df = 4), prior_intercept = gpu_prior(-2, 3)
  )
  t_prior <- function(grid) {
    normal_density(grid[, 1] + 2, 3) + dt((grid[, 2] - 1) / 0.5, 4, log = TRUE)
  }
  trials <- 2 * data$y + 1
  expect_posterior(counted, quadrature(
    x, 2 * data$y / trials, t_prior, c(-16, 8), c(-3, 5), data$w * trials, data$shift
  ))
})

test_on_devices("correlated and badly scaled predictors mix as well as plain ones", {
  data <- simulate_logit(4000, 3)
  data$year <- sample(1990:2020, 4000, TRUE)
  model <- y ~ I(x1 * 1e-6) + I(x1 * 1e9 + x2 * 1e5) + year + I(year^2)
  flat <- gpu_prior(0, Inf)
  fit <- expect_silent(
    sample_fit(model, data, prior = flat, prior_intercept = flat, warmup = 200, draws = 600)
  )
  reference <- summary(glm(model, binomial, data))$coefficients
  expect_within(coef(fit), reference[, 1], 0.12 * reference[, 2])
  expect_relative(sqrt(diag(vcov(fit))), reference[, 2], 0.08)
  expect_gt(min(fit$convergence[, "ess_bulk"]), 1500)
})

test_that("aliased columns and more columns than rows leave the prior where the data are silent", {
  skip_if_not_installed("posterior")
  fit <- sample_fit(y ~ x + I(x), skewed, prior = gpu_prior(0, 1), draws = 4000, device = "cpu")
  fit$draws <- fit$draws[, , 2, drop = FALSE] - fit$draws[, , 3, drop = FALSE]
  expect_posterior(fit, list(mean = 0, sd = sqrt(2), third = 0))
})

test_on_devices("a thousand predictors on five rows are sampled", {
  skip_on_cran()
  x <- matrix(rnorm(5000), 5)
  prior <- gpu_prior(0.01, 0.02)
  fit <- without_mixing_warning(
    sample_fit(x, c(0, 1, 1, 0, 1), prior = prior, chains = 2, warmup = 60, draws = 60)
  )
  unseen <- as.matrix(fit)[, -1] %*% qr.Q(qr(t(x)), complete = TRUE)[, -(1:5)]
  centre <- colSums(0.01 * qr.Q(qr(t(x)), complete = TRUE)[, -(1:5)])
  expect_relative(mean(sweep(unseen, 2, centre)^2), 0.02^2, 0.04)
})

test_on_devices("a seed repeats a run exactly, and chains differ", {
  short_fit <- function(seed, chains = 3) {
    without_mixing_warning(
      sample_fit(case ~ age, infert, seed = seed, chains = chains, warmup = 50, draws = 20)
    )
  }
  first <- as.array(short_fit(7))
  withr::with_options(list(gpubase.threads = 1), expect_identical(as.array(short_fit(7)), first))
  expect_false(any(as.array(short_fit(8)) == first))
  expect_false(any(first[, 1, ] == first[, 2, ]))
  from_r <- withr::with_seed(3, as.array(short_fit(NULL)))
  expect_identical(withr::with_seed(3, as.array(short_fit(NULL))), from_r)
  expect_false(identical(withr::with_seed(4, as.array(short_fit(NULL))), from_r))
  expect_identical(dim(as.array(short_fit(1, chains = 1))), c(20L, 1L, 2L))
})

test_on_devices("64 chains share their passes and agree", {
  fit <- without_mixing_warning(
    sample_fit(case ~ induced, infert, chains = 64, warmup = 100, draws = 100)
  )
  reference <- summary(glm(case ~ induced, binomial, infert))$coefficients
  by_chain <- apply(as.array(fit), c(3, 2), mean)
  expect_within(by_chain, reference[, rep(1, 64)], 0.7 * reference[, 2])
  expect_lt(fit$passes, sum(fit$sampler[, , "n_leapfrog__"]) / 10)
})

test_that("the sampler's records are consistent with the draws", {
  prior <- gpu_prior(0, 2)
  fit <- sample_fit(
    case ~ induced, infert, prior = prior, prior_intercept = prior, adapt_delta = 0.9
  )
  record <- function(name) as.vector(fit$sampler[, , name])
  draws <- as.matrix(fit)
  chances <- plogis(tcrossprod(cbind(1, infert$induced), draws))
  expect_equal(
    record("lp__"), colSums(dbinom(infert$case, 1, chances, log = TRUE)) - rowSums(draws^2) / 8
  )
  # The kinetic energy is half a chi-squared with a degree of freedom for each coefficient.
  expect_within(mean(record("energy__") + record("lp__")), 1, 0.08)
  # So near a normal, even the longest steps are accepted more often than was asked.
  expect_gt(mean(record("accept_stat__")), 0.9)
  expect_true(all(record("n_leapfrog__") >= 2^record("treedepth__") - 1))
  expect_true(all(record("n_leapfrog__") < 2^(record("treedepth__") + 1)))
  far <- sample_fit(y ~ x, skewed, adapt_delta = 0.9)$sampler
  expect_within(mean(far[, , "accept_stat__"]), 0.92, 0.04)
  expect_length(unique(c(far[, , "stepsize__"])), 4)
})

test_that("R-hat and effective sample sizes are those of the posterior package", {
  skip_if_not_installed("posterior")
  set.seed(1)
  for (shape in list(c(1000, 4), c(101, 3), c(500, 1), c(9, 2), c(14, 4))) {
    series <- function(rho) {
      apply(matrix(rnorm(prod(shape)), shape[[1]]), 2, stats::filter, rho, "recursive")
    }
    variables <- list(
      series(0), series(0.95), series(-0.6), round(series(0.3)), exp(3 * series(0.5)),
      series(0) + col(series(0)), series(0) * col(series(0)), 0 * series(0)
    )
    expected <- suppressWarnings(t(vapply(variables, function(x) {
      c(posterior::rhat(x), posterior::ess_bulk(x), posterior::ess_tail(x))
    }, numeric(3))))
    expect_equal(cpp_diagnose(simplify2array(variables)), expected, tolerance = 1e-10)
  }
})

test_that("divergences, deep trees and poor mixing raise warnings", {
  wide <- gpu_prior(0, 1000)
  expect_warning(
    without_mixing_warning(
      sample_fit(x > 0 ~ x, skewed, prior = wide, prior_intercept = wide, adapt_delta = 0.3)
    ),
    "adapt_delta",
    class = "gpubase_divergence_warning"
  )
  expect_match(
    capture_warnings(sample_fit(y ~ x, skewed, max_treedepth = 1)), "max_treedepth", all = FALSE
  )
  expect_warning(
    fit <- sample_fit(case ~ age, infert, draws = 30), "not mixed well for `\\(Intercept\\)`",
    class = "gpubase_convergence_warning"
  )
  expect_output(print(fit), "not mixed well")
  expect_warning(sample_fit(case ~ age, infert, warmup = 0, draws = 1), "not mixed")
})

test_on_devices("an interrupt stops a long fit, which shows progress, and the device goes on", {
  skip_on_cran()
  skip_on_os("windows")
  session <- callr::r_bg(stderr = "|", args = list(device), function(device) {
    suppressPackageStartupMessages(library(gpubase))
    options(gpubase.progress = TRUE, cli.progress_show_after = 0)
    gpu_device(device)
    outcome <- tryCatch(
      gpu_logit_fit(case ~ age, infert, method = "nuts", warmup = 1e8),
      interrupt = function(condition) "interrupted"
    )
    list(
      outcome, gpubase:::cpp_memory(device, FALSE)[["in_use"]], gpu_sum(1:4),
      cli::cli_progress_num()
    )
  })
  withr::defer(session$kill())
  interrupt_when_sampling(session)
  expect_equal(session$get_result(), list("interrupted", 0, 10, 0))
})

test_that("one level may be just beyond an R-hat of 1.01, but neither two nor a coefficient", {
  warns <- function(rhat) {
    convergence <- cbind(rhat, ess_bulk = 900, ess_tail = 900)
    rownames(convergence) <- c("x", "r_g[a,x]", "r_g[b,x]")
    !is.null(mixing_problem(convergence, 4, "nuts"))
  }
  rhats <- list(c(1, 1.015, 1), c(1, 1.021, 1), c(1, 1.015, 1.015), c(1.015, 1, 1))
  expect_identical(vapply(rhats, warns, NA), c(FALSE, TRUE, TRUE, TRUE))
})

test_that("a parameter without diagnostics is named, and hides none of the others'", {
  convergence <- cbind(rhat = c(x = NA, z = 1.2), ess_bulk = c(NA, 900), ess_tail = c(NA, 900))
  problem <- mixing_problem(convergence, 4, "nuts")
  expect_match(problem, "`x`.*`z`: there are too few distinct draws .* R-hat is up to 1.200 ")
  expect_no_match(problem, "NA")
})
