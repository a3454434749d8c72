# Intervals of a maximum with group terms. As in lme4, a profile is of the full likelihood, also for
# a fit by REML.

# As confint() of lme4 with `oldNames = FALSE`.
covariance_names <- function(group) {
  pairs <- column_pairs(length(group$columns))
  columns <- group$columns
  paste0(
    c(paste0("sd_", columns), sprintf("cor_%s.%s", columns[pairs[, 1]], columns[pairs[, 2]])), "|",
    group$name
  )
}

# The `names` of all parameters, and each one's `kind`.
multilevel_parameters <- function(fit) {
  groups <- groups_of(fit)
  own <- unlist(lapply(groups, covariance_names))
  auxiliary <- free_auxiliary(origin_of(fit)$estimate$likelihood)$name
  list(
    names = c(own, auxiliary, names(fit$coefficients)),
    kind = c(
      sub("_.*", "", own), rep("auxiliary", length(auxiliary)),
      rep("fixed", length(fit$coefficients))
    )
  )
}

#' @export
confint.gpu_multilevel_fit <- function(object, parm = NULL, level = 0.95,
                                       method = c("profile", "wald"), ...) {
  check_no_dots(...)
  z <- qnorm(interval_ends(level))
  if (identical(method, "Wald")) method <- "wald"
  is_wald <- check_choice(method, "method", c("profile", "wald")) == "wald"
  all <- multilevel_parameters(object)
  is_fixed <- all$kind == "fixed"
  if (identical(parm, "beta_")) parm <- which(is_fixed)
  if (identical(parm, "theta_")) parm <- which(!is_fixed)
  chosen <- select_coefficients(object, parm, all$names)
  ends <- matrix(NA_real_, length(all$names), 2, dimnames = list(all$names, interval_names(level)))
  if (is_wald) {
    ends[is_fixed, ] <- object$coefficients + sqrt(diag(vcov(object))) %o% z
  } else {
    wanted <- setdiff(chosen, which(is_fixed)[is.na(object$coefficients)])
    ends[wanted, ] <- with_refit(object, NULL, function(objective) {
      marginal_profiles(
        objective, replace(object$control, "trace", FALSE), wanted, all$kind, z[[2]]
      )
    })
    if (anyNA(ends[wanted, ])) {
      warn_gpubase("convergence", "A profile does not reach the limit, so that end is NA.")
    }
  }
  ends[chosen, , drop = FALSE]
}

# Deviations go as variances, which are smooth at 0, and the auxiliary parameter as in the core.
marginal_profiles <- function(objective, control, wanted, kinds, z) {
  summit <- marginal_summit(objective, control)
  size <- length(summit$point)
  parameters_at <- function(point) {
    found <- c(
      unlist(lapply(covariance_roots_at(objective, point), covariance_report)),
      if (!is.null(objective$auxiliary)) point[[size]],
      objective$plain$coefficients + objective$rotation %*% point[seq_len(ncol(objective$rotation))]
    )
    found^(1 + (kinds == "sd"))
  }
  parts <- eigen(-summit$hessian, symmetric = TRUE)
  axes <- sweep(parts$vectors, 2, sqrt(pmax(parts$values, 1 / max(summit$point^2, 1))), "/")
  t(vapply(wanted, FUN.VALUE = numeric(2), function(j) {
    range <- switch(kinds[[j]], sd = c(0, Inf), cor = c(-1, 1), c(-Inf, Inf))
    path <- list(objective = objective, summit = summit, axes = axes, f = function(at) {
      parameters_at(at)[[j]]
    })
    ends <- c(penalised_end(path, -1, range[[1]], z), penalised_end(path, 1, range[[2]], z))
    switch(kinds[[j]],
      sd = sqrt(ends),
      auxiliary = sort(auxiliary_value(objective$auxiliary, ends), na.last = TRUE),
      ends
    )
  }))
}

# Any maximum of the likelihood less a penalty on `f` lies on the profile of `f`, whatever function
# of the point that is. So this moves the penalty's centre until the signed root of the deviance is
# z.
penalised_end <- function(path, side, bound, z) {
  centre <- path$f(path$summit$point)
  moved <- apply(cbind(path$axes, -path$axes), 2, function(axis) path$f(path$summit$point + axis))
  error <- sqrt(sum((moved - centre)^2) / 2)
  # A deviation of 0 is a stationary point, which a start must avoid.
  found <- list(moves = rep(0.05, ncol(path$axes)))
  excess_at <- function(distance) {
    found <<- penalised_maximum(path, centre + side * distance * error, error / 10, found$moves)
    sqrt(2 * max(path$summit$value - found$value, 0)) - z
  }
  inside <- c(distance = 0, excess = -z)
  for (distance in 1.1 * z * 1.5^(0:25)) {
    excess <- excess_at(distance)
    if (excess > 0) {
      uniroot(
        excess_at, c(inside[["distance"]], distance), f.lower = inside[["excess"]],
        f.upper = excess, tol = 1e-4 * distance
      )
      return(found$f)
    }
    if (abs(found$f - bound) < 1e-6 * error) {
      return(bound)
    }
    inside <- c(distance = distance, excess = excess)
  }
  if (is.finite(bound)) bound else NA
}

# The `moves` along the axes, and the `value` and `f` there.
penalised_maximum <- function(path, centre, width, start) {
  point_at <- function(moves) pmin(path$summit$point + drop(path$axes %*% moves), path$summit$upper)
  loss <- function(moves) {
    point <- point_at(moves)
    found <- path$summit$value - marginal_value(path$objective, point) +
      ((path$f(point) - centre) / width)^2 / 2
    if (is.finite(found)) found else Inf
  }
  gradient <- function(moves) {
    point <- point_at(moves)
    slopes <- apply(1e-5 * path$axes, 2, function(step) path$f(point + step) - path$f(point - step))
    found <- cpp_objective_gradients(path$objective$pointer, cbind(point))
    (path$f(point) - centre) / width^2 * slopes / 2e-5 - drop(found[seq_along(point)] %*% path$axes)
  }
  moves <- nlminb(replace(start, abs(start) < 0.01, 0.01), loss, gradient)$par
  point <- point_at(moves)
  list(moves = moves, value = marginal_value(path$objective, point), f = path$f(point))
}
