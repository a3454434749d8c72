# The elements of a fit with group terms, from the summit of R/multilevel-mle-climb.R.

# Directions along which a likelihood is flat, as on a ridge of singular roots, count for nothing.
inverse_information <- function(hessian) {
  hessian[!is.finite(hessian)] <- 0
  scales <- 1 / sqrt(pmax(abs(diag(hessian)), 1e-8))
  parts <- eigen(-hessian * tcrossprod(scales), symmetric = TRUE)
  kept <- parts$values > 1e-8
  tcrossprod(sweep(scales * parts$vectors[, kept, drop = FALSE], 2, sqrt(parts$values[kept]), "/"))
}

# The core's value with what the rotation takes from a restricted likelihood.
whole_likelihood <- function(value, objective, is_restricted) {
  kept <- objective$plain$estimated
  if (!isTRUE(is_restricted)) {
    value
  } else {
    value + sum(log(abs(diag(objective$rotation[kept, , drop = FALSE]))))
  }
}

# The groups' estimates in the layout of with_draw_places(), and their levels' covariances by
# factor.
group_estimates <- function(objective, point, state) {
  groups <- objective$model$groups
  roots <- covariance_roots_at(objective, point)
  counts <- vapply(groups[objective$sequence], effect_count, 0)
  places <- consecutive(counts)[order(objective$sequence)]
  effects <- Map(places, objective$whitening, roots, f = function(own, whitening, root) {
    tcrossprod(whitening, matrix(state$effects[own], ncol = ncol(root))) * (rowSums(root^2) > 0)
  })
  covariances <- Map(objective$factors, state$level_covariances, f = function(factor, found) {
    whitening <- block_diagonal(objective$whitening[factor$members])
    width <- ncol(whitening)
    halves <- array(whitening %*% matrix(t(found), width), c(width, width, nrow(found)))
    state$variance * array(whitening %*% matrix(aperm(halves, c(2, 1, 3)), width), dim(halves))
  })
  reports <- lapply(roots, function(root) covariance_report(root * sqrt(state$variance)))
  list(group_estimates = unlist(c(reports, effects)), level_covariances = covariances)
}

block_diagonal <- function(blocks) {
  places <- consecutive(vapply(blocks, ncol, 0))
  whole <- diag(length(unlist(places)))
  for (k in seq_along(blocks)) whole[places[[k]], places[[k]]] <- blocks[[k]]
  whole
}

# The elements of a fit.
multilevel_maximum <- function(objective, control, is_restricted) {
  summit <- marginal_summit(objective, control)
  state <- cpp_marginal_state(objective$pointer, summit$point)
  if (!is.finite(state$value)) {
    stop_input("The levels' effects have no finite estimates. They may fit the response exactly.")
  }
  own <- seq_len(ncol(objective$rotation))
  is_free <- summit$point < summit$upper - 1e-3
  covariance <- if (objective$is_profiled) {
    state$variance * state$covariance
  } else {
    inverse_information(summit$hessian[is_free, is_free, drop = FALSE])[own, own, drop = FALSE]
  }
  kept <- objective$plain$estimated
  names <- objective$data$names
  coefficients <- setNames(rep(NA_real_, length(names)), names)
  rotation <- objective$rotation[kept, , drop = FALSE]
  coefficients[kept] <- objective$plain$coefficients[kept] + rotation %*% state$coefficients
  auxiliary <- if (objective$is_profiled) {
    list(sigma = sqrt(state$variance))
  } else if (!is.null(objective$auxiliary)) {
    value <- auxiliary_value(objective$auxiliary, summit$point[[length(summit$point)]])
    setNames(list(value), objective$auxiliary$name)
  }
  df <- length(kept) + length(unlist(objective$places)) + length(auxiliary)
  c(auxiliary, group_estimates(objective, summit$point, state), list(
    coefficients = coefficients, covariance_root = rotation %*% symmetric_root(covariance),
    loglik = whole_likelihood(state$value, objective, is_restricted), df = df, rank = length(kept),
    df.residual = length(objective$rows$y) - df, point = summit$point, ranks = summit$ranks,
    iter = summit$iterations, converged = summit$outcome == "converged", control = control,
    problem = summit_problem(summit, control, !all(is_free)), device = objective$device,
    separating = separating_groups(objective, summit), unidentified = flat_groups(objective, summit)
  ))
}

symmetric_root <- function(covariance) {
  if (length(covariance) == 0) {
    return(covariance)
  }
  parts <- eigen(covariance, symmetric = TRUE)
  sweep(parts$vectors, 2, sqrt(pmax(parts$values, 0)), "*")
}

summit_problem <- function(summit, control, is_bound) {
  if (summit$outcome == "out of iterations") {
    paste("No convergence in", control$maxit, "iterations. Raise `maxit`.")
  } else if (summit$outcome != "converged") {
    paste(
      "The fit did not converge. The terms may fit the response exactly, or the effects may have",
      "reached the edge of the link's valid range."
    )
  } else if (is_bound) {
    "`theta` grows without end. The counts vary no more than a Poisson model's, so try that family."
  }
}

names_of_groups <- function(objective, is_chosen) {
  unique(vapply(objective$model$groups[is_chosen], `[[`, "", "name"))
}

# Effects with a deviation of 10 leave hardly any probability between 0 and 1.
separating_groups <- function(objective, summit) {
  is_wide <- vapply(objective$places, function(own) sum(summit$point[own]^2) > 10^2, NA)
  names_of_groups(objective, is_wide & link_of(objective$model$likelihood) %in% probability_links)
}

# Those whose covariances can change without the likelihood. A singular root always can.
flat_groups <- function(objective, summit) {
  is_full <- summit$ranks == vapply(objective$whitening, ncol, 0) & summit$outcome == "converged"
  own <- unlist(objective$places[is_full])
  curvature <- -summit$hessian[own, own, drop = FALSE] * tcrossprod(pmax(abs(summit$point[own]), 1))
  if (length(own) == 0 || !all(is.finite(curvature))) {
    return(character())
  }
  parts <- eigen(curvature, symmetric = TRUE)
  flat <- own[rowSums(parts$vectors[, parts$values < 1e-5, drop = FALSE]^2) > 1e-4]
  names_of_groups(objective, vapply(objective$places, function(places) any(places %in% flat), NA))
}
