# The likelihood of a model with group terms, as the core takes it; see
# src/models/groups/marginal.h. A setup starts from the fit without those terms. Its coefficients
# are that fit's, plus `rotation` times the core's, and each group's covariance is that of the core
# between its `whitening`.

is_linear_model <- function(likelihood) {
  distribution_of(likelihood)$is_location && link_of(likelihood) == "identity"
}

# The columns that are `dropped` have the coefficient 0.
marginal_setup <- function(model, device, start = NULL, dropped = NULL) {
  with_double_data(replace(model, "groups", NULL), device, function(data) {
    check_start(start, data$names)
    fixed <- replace(rep(NA, length(data$names)), dropped, 0)
    plain <- find_maximum(data, list(epsilon = 1e-8, maxit = 25), fixed, start)
    rows <- used_rows(model, data$names)
    curvature <- if (is_linear_model(model$likelihood)) {
      mean(rows$weights)
    } else {
      sum(row_element(data$model, estimate_at(data, plain), "weights")) / length(rows$y)
    }
    dispersion <- final_deviance(plain) / length(rows$y)
    has_units <- !link_of(model$likelihood) %in% c(probability_links, "log")
    unit <- if (has_units) sqrt(dispersion / curvature) else 1
    rotation <- matrix(plain$root, length(fixed), length(plain$estimated)) *
      sqrt(curvature * length(rows$y)) * unit
    rows[c("rotation", "centre")] <- list(rotation, cbind(plain$coefficients))
    list(
      model = model, data = data, plain = plain, rows = rows, rotation = rotation, unit = unit,
      dispersion = dispersion, device = data$device
    )
  })
}

# Those with a weight.
used_rows <- function(model, names) {
  weights <- row_element(model, NULL, "prior.weights")
  used <- if (min(weights) == 0) which(weights > 0)
  x <- if (is.null(used)) model$x else rows_of(unname(host_matrix(model$x)), used)
  of <- function(name) rows_of(row_element(model, NULL, name), used)
  list(
    x = with_intercept(x, FALSE, names), y = of("y"), weights = rows_of(weights, used), used = used,
    offset = of("offset"), trials = rows_of(model$trials, used)
  )
}

# It makes the columns orthonormal, or only scales them if they depend on each other.
whitening_of <- function(z, weights) {
  gram <- crossprod(z * weights, z) / nrow(z)
  sizes <- sqrt(replace(diag(gram), diag(gram) == 0, 1))
  root <- or_null(chol(gram / tcrossprod(sizes)))
  if (is.null(root) || min(diag(root)) < 1e-7) root <- diag(ncol(z))
  backsolve(root, diag(ncol(z))) / sizes
}

# The setup with the core's `factors`, the largest first, and the groups' `whitening`, `sequence` in
# the core, and `places` among its parameters. A linear model's covariances are `is_relative`.
with_factors <- function(setup, is_relative) {
  groups <- setup$model$groups
  used <- setup$rows$used
  z <- lapply(groups, function(group) rows_of(group$z, used))
  setup$whitening <- lapply(z, function(own) {
    if (is_relative) whitening_of(own, setup$rows$weights) else whitening_of(own, 1) * setup$unit
  })
  names <- vapply(groups, `[[`, "", "name")
  members <- split(seq_along(groups), factor(names, unique(names)))
  members <- members[order(-vapply(members, \(own) sum(vapply(groups[own], effect_count, 0)), 0))]
  setup$factors <- lapply(members, function(own) {
    list(
      levels = length(groups[[own[[1]]]]$levels), members = own,
      codes = rows_of(groups[[own[[1]]]]$codes, used) - 1L, widths = group_widths(groups[own]),
      z = do.call(cbind, Map(`%*%`, z[own], setup$whitening[own]))
    )
  })
  setup$sequence <- unlist(members, use.names = FALSE)
  first <- if (is_relative) 0 else ncol(setup$rotation)
  counts <- vapply(groups[setup$sequence], covariance_count, 0)
  setup$places <- consecutive(counts, first)[order(setup$sequence)]
  setup
}

# NULL, or the family's parameter beside the mean. A theta that the family fixes is none.
free_auxiliary <- function(likelihood) {
  auxiliary <- distribution_of(likelihood)$auxiliary
  if (!isTRUE(auxiliary$is_shared) || estimates_theta(likelihood)) auxiliary
}

# From the logarithm of the precision, or of theta.
auxiliary_value <- function(auxiliary, point) {
  exp(if (isTRUE(auxiliary$is_shared)) point else -point / auxiliary$power)
}

# The log-likelihood where each mean is its response, as a function of that logarithm.
saturated_likelihood <- function(rows, likelihood) {
  distribution <- distribution_of(likelihood)
  weights <- rows$weights
  if (distribution$is_proportion) {
    constant <- -binomial()$aic(rows$y, rows$trials %||% 1, rows$y, weights) / 2
    return(function(point) constant)
  }
  if (distribution$is_location) {
    return(function(point) sum(point + log(weights / (2 * pi))) / 2)
  }
  values <- unique(rows$y)
  weights <- c(rowsum(weights, match(rows$y, values), reorder = FALSE))
  at <- function(precision) {
    if (!is.null(distribution$smooth_saturated)) {
      return(sum(weights * distribution$smooth_saturated(values, precision)))
    }
    cpp_with_temporary_arrays(function() {
      sum(weights * distribution$saturated(cpp_array(values, "double", "cpu", NULL), precision))
    })
  }
  if (!is.null(free_auxiliary(likelihood))) {
    return(function(point) at(exp(point)))
  }
  constant <- at(likelihood$codes$theta)
  function(point) constant
}

# By Golub and Welsch's method.
hermite_rule <- function(count) {
  jacobi <- diag(0, count)
  jacobi[row(jacobi) == col(jacobi) + 1] <- sqrt(seq_len(count - 1))
  parts <- eigen(jacobi, symmetric = TRUE)
  list(nodes = parts$values, weights = parts$vectors[1, ]^2)
}

# Calls use(objective), which is the setup with the core's `pointer`. With `is_restricted` as TRUE
# or FALSE it is a linear model's, whose point is the covariances alone. Otherwise the point has all
# parameters.
with_marginal <- function(setup, is_restricted, nodes, use) {
  objective <- with_factors(setup, !is.null(is_restricted))
  likelihood <- setup$model$likelihood
  objective$is_profiled <- !is.null(is_restricted)
  objective$auxiliary <- if (is.null(is_restricted)) free_auxiliary(likelihood)
  objective$pointer <- if (is.null(is_restricted)) {
    cpp_laplace_marginal(
      objective$factors, setup$rows, core_family(likelihood), hermite_rule(nodes),
      !is.null(objective$auxiliary), saturated_likelihood(setup$rows, likelihood), setup$device
    )
  } else {
    cpp_linear_marginal(objective$factors, setup$rows, is_restricted, setup$device)
  }
  on.exit(cpp_objective_release(objective$pointer))
  use(objective)
}

marginal_value <- function(objective, point) {
  cpp_objective_values(objective$pointer, cbind(point))
}

# Each group's root of its covariance, in its own columns.
covariance_roots_at <- function(objective, point) {
  Map(objective$whitening, objective$places, f = function(whitening, places) {
    whitening %*% replace(0 * whitening, lower.tri(whitening, diag = TRUE), point[places])
  })
}

# The deviations and then the correlations, which are 0 beside a deviation of 0.
covariance_report <- function(root) {
  deviations <- sqrt(rowSums(root^2))
  correlations <- tcrossprod(root / replace(deviations, deviations == 0, 1))
  c(deviations, pmin(pmax(correlations[column_pairs(nrow(root))], -1), 1))
}
