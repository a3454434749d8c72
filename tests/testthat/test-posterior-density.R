expect_gradients <- function(target, points, log_posterior, bound) {
  results <- cpp_posterior_gradient(target, points)
  expect_equal(results[nrow(results), ], cpp_log_posterior(target, points), tolerance = 1e-12)
  differences <- apply(points, 2, function(point) {
    vapply(seq_along(point), function(j) {
      nudge <- 1e-4 * (seq_along(point) == j)
      (log_posterior(point + nudge) - log_posterior(point - nudge)) / 2e-4
    }, 0)
  })
  expect_within(results[-nrow(results), ], differences, bound + 1e-7 * abs(differences))
}

test_on_devices("the log posterior and its gradient are right for any width and number of chains", {
  shapes <- list(
    c(5, 0, 1), c(300, 1, 2), c(1000, 20, 4), c(777, 37, 3), c(513, 300, 9), c(3e5, 2, 4),
    c(333, 37, 17), c(1000, 20, 70)
  )
  for (shape in shapes) {
    rows <- shape[[1]]
    is_plain <- shape[[3]] %% 2 == 0
    x <- matrix(rnorm(rows * shape[[2]]), rows)
    y <- if (is_plain) rbinom(rows, 1, 0.5) else runif(rows)
    weights <- if (!is_plain) rexp(rows) * (seq_len(rows) != 2)
    offset <- if (!is_plain) c(800, 0, -800, rnorm(rows - 3))
    intercept <- shape[[2]] != 37
    model <- matrix_model(x, y, intercept, weights, offset)
    if (intercept) x <- cbind(1, x)
    centre <- colMeans(x[(weights %||% 1) > 0, , drop = FALSE])
    log_posterior <- function(point) {
      eta <- as.vector(x %*% point) + (offset %||% 0)
      slopes <- (point[seq_along(point) > intercept] - 0.2) / 3
      sum((weights %||% 1) * (plogis(eta, log.p = TRUE) - (1 - y) * eta)) -
        3 * sum(log1p(slopes^2 / 5)) - intercept * (sum(centre * point) / 2.5)^2 / 2
    }
    many <- matrix(rnorm(ncol(x) * if (rows < 1e4) 203 else 9, sd = 0.3), ncol(x))
    with_target(model, list(prior = gpu_prior(0.2, 3, 5)), function(target, data) {
      expect_relative(cpp_log_posterior(target, many), apply(many, 2, log_posterior), 1e-12)
      points <- many[, seq_len(shape[[3]]), drop = FALSE]
      expect_gradients(target, points, log_posterior, 1e-8 * rows + 1e-7)
    })
  }
})

test_on_devices("every family has R's density, with its own parameter, dense and sparse", {
  skip_if_not_installed("Matrix")
  data <- claims(301)
  data$w[[7]] <- 0
  x <- model.matrix(~ age + group, data)
  priors <- list(prior = gpu_prior(0, 2), prior_intercept = gpu_prior(1, 3))
  for (case in sampled_cases()) {
    has_auxiliary <- !is.null(case$auxiliary)
    priors$prior_aux <- if (has_auxiliary) gpu_prior(1, 50, 3)
    log_posterior <- function(point) {
      value <- if (has_auxiliary) exp(point[[5]])
      rows <- case_densities(
        case, rbind(c(point[1:4], value)), x, data[[case$response]], data$shift
      )
      sum(rows * data$w) + sum(dnorm(point[1:4], c(1, 0, 0, 0), c(3, 2, 2, 2), log = TRUE)) +
        if (has_auxiliary) dt((value - 1) / 50, 3, log = TRUE) + point[[5]] else 0
    }
    points <- rbind(matrix(rnorm(20, 0.2, 0.1), 4), if (has_auxiliary) c(-1, 0, 1, 3, 7))
    expected <- apply(points, 2, log_posterior)
    likelihood <- as_likelihood(case$family)
    for (design in list(x, Matrix::Matrix(x[, -1], sparse = TRUE))) {
      model <- matrix_model(design, data[[case$response]], TRUE, data$w, data$shift, likelihood)
      with_target(model, priors, function(target, data) {
        expect_equal(diff(cpp_log_posterior(target, points)), diff(expected), tolerance = 1e-11)
        expect_gradients(target, points, log_posterior, 1e-4)
      })
    }
  }
})

test_that("a theta of millions keeps the digits of the Poisson limit", {
  y <- rpois(1e5, 20)
  model <- matrix_model(matrix(0, 1e5, 0), y, TRUE, NULL, NULL, as_likelihood(gpu_negbin()))
  with_target(model, list(prior_aux = gpu_prior(0, Inf)), function(target, data) {
    logs <- log(c(1e8, 1e10, 1e12))
    excess <- sum((y - 20)^2 - y) / 2 / exp(logs)
    expect_within(diff(cpp_log_posterior(target, rbind(log(20), logs)) - logs), diff(excess), 1e-7)
  })
})

test_that("NUTS keeps to two bounds, and needs neither a mode nor a scale to start from", {
  skip_if_not_installed("posterior")
  set.seed(1)
  x <- cbind(a = 1e4 * rnorm(40), b = rnorm(40))
  y <- rbinom(40, 1, plogis(x[, "b"]))
  model <- matrix_model(x, y, FALSE, NULL, NULL)
  with_target(model, list(prior = gpu_prior(0, Inf)), function(target, data) {
    target[c("least", "greatest")] <- list(c(-Inf, 0.5), c(Inf, 1.5))
    exact <- grid_moments(
      list(seq(-3e-4, 3e-4, length.out = 201), 0.5 + (1:200 - 0.5) / 200),
      function(grid) colSums(plogis((2 * y - 1) * tcrossprod(x, grid), log.p = TRUE))
    )
    for (metric in c("dense", "diagonal")) {
      sampling <- sampling_settings(metric = metric, draws = 5000, seed = 1)$sampling
      run <- cpp_sample_nuts(target, list(centre = c(0.01, 3), root = diag(2)), sampling, identity)
      expect_posterior(as_draws_by_chain(run$draws, sampling, c("a", "b")), exact)
      steps <- as_draws_by_chain(run$records, sampling, run$record_names)[, , "n_leapfrog__"]
      expect_lt(mean(steps), 8)
    }
  })
})
