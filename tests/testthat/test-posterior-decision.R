# Each level has a coefficient of its own, so each posterior is exact by a sum in one dimension.
level_fit <- function(events, trials, prior, seed, ...) {
  x <- diag(length(events))
  if (length(events) > 100) x <- Matrix::Matrix(x, sparse = TRUE)
  gpu_glm_fit(
    x, cbind(events, trials - events), binomial, FALSE, method = "bayes", prior = prior,
    seed = seed, device = "cpu", ...
  )
}

exact_ends <- function(events, trials, prior) {
  grid <- seq(-60, 60, 0.0005)
  density <- dbinom(events, trials, plogis(grid), log = TRUE) +
    dt((grid - prior$location) / prior$scale, prior$df, log = TRUE)
  below <- cumsum(exp(density - max(density)))
  grid[findInterval(c(0.025, 0.975), below / max(below))] + 0.0005
}

# A user goes on with the runs that give no warning, so those must be right by themselves.
expect_tails <- function(events, trials, prior, algorithm, seeds = 1:200) {
  ends <- exact_ends(events[[1]], trials[[1]], prior)
  runs <- vapply(seeds, FUN.VALUE = numeric(4), function(seed) {
    fit <- suppressWarnings(level_fit(events, trials, prior, seed, warmup = 200))
    draws <- as.matrix(fit)[, 1]
    is_quiet <- length(sampling_problems(fit)) == 0
    c(mean(draws < ends[[1]]), mean(draws > ends[[2]]), fit$algorithm == algorithm, is_quiet)
  })
  expect_true(all(runs[3, ] == 1))
  expect_gt(mean(runs[4, ]), 0.3)
  for (masses in list(runs[1:2, ], runs[1:2, runs[4, ] == 1])) {
    expect_within(
      rowMeans(masses), c(0.025, 0.025), 4.5 * apply(masses, 1, sd) / sqrt(ncol(masses))
    )
  }
}

wide <- gpu_prior(0, 5)

test_that("few rows, separation, rare events and rare levels have the right tails", {
  skip_on_cran()
  expect_tails(1, 6, wide, "nuts")
  expect_tails(c(0, 5), c(5, 5), wide, "nuts")
  expect_tails(3, 1e5, wide, "nuts")
  expect_tails(c(2, 3000, 500), c(40, 1e4, 1e4), wide, "nuts")
})

test_that("the most skewed posteriors that independent proposals take have the right tails", {
  skip_on_cran()
  expect_tails(c(21, 3000), c(1e5, 1e4), wide, "independence", 1:400)
  expect_tails(c(12, 3000), c(40, 1e4), wide, "independence", 1:400)
})

test_that("a Student t prior in conflict with the data has the right tails", {
  skip_on_cran()
  expect_tails(75, 100, gpu_prior(0, 0.15, 3), "nuts")
  # The prior's own peak is a mode too, but with no mass.
  expect_tails(800, 1000, gpu_prior(0, 0.001, 3), "independence")
})

test_that("a second mode with some mass gets a warning, which the fit keeps", {
  for (seed in 1:3) {
    warnings <- capture_warnings(fit <- level_fit(79, 100, gpu_prior(0, 0.004, 3), seed))
    expect_match(warnings, "second mode", all = FALSE)
  }
  expect_output(print(fit), "NUTS ran because the posterior has more than one mode.*in conflict")
})

test_that("a dispersion that could explain a conflict away does not hide the heavier mode", {
  set.seed(1)
  sample_slope <- function(rows) {
    x <- rnorm(rows)
    fit <- gpu_glm(100 * x + rnorm(rows) ~ x, method = "bayes", prior = gpu_prior(0, 1), seed = 1)
    coef(fit)[["x"]]
  }
  # The data's mode costs 5,000 in the prior, and the prior's costs log(100) for each row.
  expect_within(sample_slope(2000), 100, 0.2)
  expect_within(sample_slope(500), 5, 4)
})

test_that("a thousand coefficients are sampled rightly, whether they are nearly normal or not", {
  skip_if_not_installed("Matrix")
  skip_on_cran()
  expect_level_tails <- function(events, trials, algorithm, ...) {
    fit <- without_mixing_warning(level_fit(rep(events, 1000), trials, wide, 1, ...))
    expect_identical(fit$algorithm, algorithm)
    ends <- if (trials < 1e4) {
      exact_ends(events, trials, wide)
    } else {
      qlogis(qbeta(c(0.025, 0.975), events, trials - events))
    }
    masses <- rbind(colMeans(as.matrix(fit) < ends[[1]]), colMeans(as.matrix(fit) > ends[[2]]))
    expect_within(rowMeans(masses), c(0.025, 0.025), 4.5 * apply(masses, 1, sd) / sqrt(1000))
  }
  expect_level_tails(3e5, 1e6, "independence")
  expect_level_tails(30, 100, "nuts", metric = "diagonal", warmup = 200, draws = 400)
})

test_that("the fit says which sampler ran, and why", {
  expect_output(
    print(level_fit(300, 1000, wide, 1)),
    "Independent proposals on cpu .*: 1 row; 4 chains of 1,000 draws\n  The posterior is nearly"
  )
  expect_output(
    print(level_fit(c(300, 4), 1000, wide, 1)),
    "NUTS ran because the posterior has a long tail along `x2`"
  )
  expect_match(level_fit(rep(10, 60), 30, wide, 1)$reason, "a pilot accepted only")
})

test_that("a long tail is found along a combination that no coefficient shows", {
  # The second row has few events, and each coefficient owes nearly all its variance to the first.
  x <- rbind(c(1, -1), c(30, 30))
  counts <- cbind(c(500, 3), c(500, 1000))
  fit <- gpu_glm_fit(x, counts, binomial, FALSE, method = "bayes", prior = wide, seed = 1)
  expect_match(fit$reason, "a combination")
})
