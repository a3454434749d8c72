# Each family with a likelihood, on the columns of claims(). `density` is R's own, and takes the
# auxiliary parameter as `a`.
sampled_cases <- function() {
  testthat::skip_if_not_installed("MASS")
  case <- function(family, response, auxiliary, density) {
    list(family = family, response = response, auxiliary = auxiliary, density = density)
  }
  inverse_gaussian <- function(y, mu, a) log(a / (2 * pi * y^3)) / 2 - a * (y / mu - 1)^2 / (2 * y)
  list(
    case(gaussian(), "size", "sigma", function(y, mu, a) dnorm(y, mu, a, log = TRUE)),
    case(binomial("probit"), "event", NULL, function(y, mu, a) dbinom(y, 1, mu, log = TRUE)),
    case(poisson(), "count", NULL, function(y, mu, a) dpois(y, mu, log = TRUE)),
    case(Gamma("log"), "size", "shape", function(y, mu, a) dgamma(y, a, a / mu, log = TRUE)),
    case(inverse.gaussian("log"), "size", "lambda", inverse_gaussian),
    case(gpu_negbin(), "spread", "theta", function(y, mu, a) dnbinom(y, a, mu = mu, log = TRUE)),
    case(
      MASS::negative.binomial(3), "spread", NULL,
      function(y, mu, a) dnbinom(y, 3, mu = mu, log = TRUE)
    )
  )
}

# Draws by rows, for points that are rows of parameters.
case_means <- function(case, points, x, offset = 0) {
  eta <- tcrossprod(points[, seq_len(ncol(x)), drop = FALSE], x)
  case$family$linkinv(eta + rep(offset, each = nrow(eta)))
}

case_densities <- function(case, points, x, y, offset = 0) {
  means <- case_means(case, points, x, offset)
  auxiliary <- if (!is.null(case$auxiliary)) points[, ncol(points)]
  array(case$density(rep(y, each = nrow(means)), means, auxiliary), dim(means))
}

# Calls use(target, data) with the posterior of a model as the core takes it.
with_target <- function(model, priors, use, precision = "auto") {
  with_data(model, NULL, demands = fit_demands(list(precision = precision)), function(data) {
    totals <- response_totals(data)
    use(posterior_target(data, totals, resolve_priors(data, totals, priors)), data)
  })
}

# The moments of a density on a grid that has these values along each axis.
grid_moments <- function(axes, log_density) {
  grid <- as.matrix(expand.grid(axes))
  density <- log_density(grid)
  mass <- exp(density - max(density))
  mass <- mass / sum(mass)
  mean <- colSums(grid * mass)
  centred <- sweep(grid, 2, mean)
  list(mean = mean, sd = sqrt(colSums(centred^2 * mass)), third = colSums(centred^3 * mass))
}

# Posterior moments of two coefficients of a logistic regression.
quadrature <- function(x, y, log_prior, first, second, weights = 1, offset = 0) {
  axes <- lapply(list(first, second), function(ends) seq(ends[[1]], ends[[2]], length.out = 401))
  grid_moments(axes, function(grid) {
    eta <- tcrossprod(x, grid) + offset
    colSums(weights * (plogis(eta, log.p = TRUE) - (1 - y) * eta)) + log_prior(grid)
  })
}

# Each moment of the draws is within four and a half Monte Carlo errors of the exact one.
expect_posterior <- function(fit, exact) {
  testthat::skip_if_not_installed("posterior")
  draws <- as.array(fit)
  for (j in seq_along(exact$mean)) {
    centred <- draws[, , j] - exact$mean[[j]]
    moments <- c(0, exact$sd[[j]]^2, exact$third[j])
    for (power in seq_along(moments)) {
      values <- as.matrix(centred^power)
      expect_within(mean(values), moments[[power]], 4.5 * posterior::mcse_mean(values))
    }
  }
}

without_mixing_warning <- function(code) {
  suppressWarnings(code, classes = "gpubase_convergence_warning")
}

# Calls use(start, data) with the density that NUTS would get.
with_start <- function(formula, family, data, use) {
  call <- quote(f(weights = w, offset = shift))
  model <- multilevel_model(formula, data, na.omit, call, NULL, as_likelihood(family))
  flat <- gpu_prior(0, Inf)
  has_auxiliary <- !is.null(auxiliary_of(model$likelihood))
  priors <- list(prior = flat, prior_intercept = flat, prior_aux = if (has_auxiliary) flat)
  with_target(model, priors, function(target, data) {
    target$prior$sd <- resolve_sd_priors(model$groups, list(), 1)
    design <- upload_level_design(model$groups, data$rows, device_for_doubles(data$device))
    on.exit(cpp_level_design_release(design))
    normal <- posterior_mode(target, data, NULL, 1e-4)
    use(multilevel_start(target, data, design, normal), data)
  })
}

interrupt_when_sampling <- function(session) {
  shown <- ""
  while (!grepl("Sampling", shown) && session$poll_io(120000)[["error"]] == "ready") {
    shown <- paste0(shown, session$read_error())
    if (!session$is_alive()) break
  }
  expect_match(shown, "Sampling")
  session$interrupt()
  session$wait(60000)
}
