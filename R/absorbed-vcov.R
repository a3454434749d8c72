# The covariances of a fit with absorbed effects.

#' @rdname gpu_absorbed
#' @export
vcov.gpu_absorbed_fit <- function(object, complete = TRUE, ..., type = NULL, cluster = NULL) {
  check_flag(complete, "complete")
  covariance <- absorbed_errors(object, NULL, ..., type = type, cluster = cluster)$covariance
  if (complete) complete_covariance(object, covariance) else covariance
}

# The `covariance` of the estimated slopes, the `df` of its tests, and a `text` that names it.
absorbed_errors <- function(fit, vcov, ..., type = NULL, cluster = NULL) {
  refuse_other_covariance("The arguments are `type` and `cluster`.", ...)
  df <- if (has_dispersion(origin_of(fit)$estimate$likelihood)) fit$df.residual else Inf
  if (!is.null(vcov)) {
    if (!is.null(type %||% cluster)) stop_input("Give `vcov`, or else `type` and `cluster`.")
    if (inherits(vcov, "formula") || is.character(vcov)) {
      stop_input("`vcov` must be a matrix or a function. Give `cluster` or `type` instead.")
    }
    return(list(covariance = given_covariance(fit, vcov), df = df, text = "given"))
  }
  usual <- if (is.null(cluster)) "model" else "HC1"
  type <- check_choice(type %||% usual, "type", unique(c(usual, "HC0", "HC1")))
  found <- if (type == "model") {
    list(covariance = fit$dispersion * from_root(fit$covariance_root), df = df)
  } else {
    robust_errors(fit, type, cluster, df)
  }
  dimnames(found$covariance) <- rep(list(names(which(!is.na(fit$coefficients)))), 2)
  found$covariance[fit$diverging, ] <- found$covariance[, fit$diverging] <- NA
  found
}

robust_errors <- function(fit, type, cluster, df) {
  origin <- origin_of(fit)
  if (inherits(cluster, "formula")) {
    cluster[[length(cluster)]] <- with_colons(cluster[[length(cluster)]])
  }
  groups <- if (!is.null(cluster)) cluster_codes(fit, cluster)
  model <- local_model(origin)
  counts <- vapply(groups, cluster_count, 0, model$absorbed$dropped)
  is_counted <- !nested_factors_in(model, cluster, groups)
  rank <- sum(!is.na(fit$coefficients)) + 1 + sum(fit$levels[is_counted] - 1)
  # That count takes no account of redundant levels, and so may leave no rows.
  if (rank >= fit$nobs) rank <- fit$rank
  estimate <- absorbed_estimate(fit, origin)
  estimate$projections <- gpu_array(fit$projections, "double", block_device(model, fit$device))
  estimate$cluster_count <- if (length(groups) > 0) min(counts)
  list(
    covariance = if (ncol(fit$covariance_root) > 0) {
      sandwich_covariance(fit, type, groups, estimate, rank, model)
    } else {
      diag(0)
    },
    df = if (is.finite(df)) min(counts - 1, if (is.null(groups)) fit$nobs - rank) else Inf,
    text = if (is.null(groups)) {
      paste0("robust (", type, ")")
    } else {
      paste("clustered, with", paste(whole_number(counts), collapse = " and "), "clusters")
    }
  )
}

with_colons <- function(part) {
  if (!operator_of(part) %in% c("+", "^", "(")) {
    return(part)
  }
  head <- if (operator_of(part) == "^") quote(`:`) else part[[1]]
  as.call(c(head, lapply(as.list(part)[-1], with_colons)))
}

# Which factors are nested in some way of clustering. As in fixest, they are just those that the
# formula names, if it names nothing else.
nested_factors_in <- function(model, cluster, groups) {
  factors <- model$absorbed$factors
  named <- if (inherits(cluster, "formula")) or_null(names(absorbed_terms(cluster[[2]])))
  if (length(named) > 0 && all(named %in% names(factors))) {
    return(names(factors) %in% named)
  }
  weights <- prior_weights(model)
  vapply(factors, FUN.VALUE = NA, function(factor) {
    any(vapply(groups, \(codes) cpp_is_nested(factor$codes, factor$count, codes, weights), NA))
  })
}

# Those of the columns without the effects.
#' @export
block_scores.gpubase_absorbed <- function(block, estimate) { # nolint: object_name_linter.
  scores <- weighted_quantity(block, estimate, "score")
  cpp_within_scores(block$x, scores, estimate$projections, block_factors(block))
}

# For functions of the slopes and the effects, whose `gradients` have a row each, and a column for
# the intercept, each slope and each place in the table of effects. The effects are their best for
# given slopes, plus a part that does not depend on those. So this gives the `slopes` of the first,
# the `variances` of the second, and whether the fit determines each function.
split_gradients <- function(fit, gradients) {
  own <- seq_len(ncol(fit$projections))
  levels <- t(gradients[, -own, drop = FALSE])
  moved <- crossprod(levels, fit$projections)[, -1, drop = FALSE]
  slopes <- gradients[, own[-1], drop = FALSE] - moved
  sizes <- (abs(slopes) + abs(moved)) %*% abs(fit$null)
  variances <- numeric(ncol(levels))
  if (any(levels != 0)) {
    model <- local_model(origin_of(fit))
    variances <- with_absorber(model, block_device(model, fit$device), function(space) {
      weights <- row_element(model, absorbed_estimate(fit), "weights")
      cpp_absorber_weigh(space$pointer, weights)
      cpp_effect_variances(space$pointer, levels)
    })
  }
  list(
    slopes = slopes, variances = fit$dispersion * variances,
    is_estimable = rowSums(abs(slopes %*% fit$null) > 1e-6 * sizes) == 0
  )
}

# Cells by places in the table of effects: the sums of `values` times the rows' shares.
level_sums <- function(block, values) {
  size <- length(block$model$absorbed$are_used)
  cells <- length(block$cells)
  terms <- with_dims(
    gpu_eval(without_idle_rows(block, values * block$shares)), c(length(values), 1)
  )
  before <- if (cells > 1) on_device((block$places - 1L) * size, terms) else 0L
  sums <- lapply(block_factors(block), function(factor) {
    sums_by_group(terms, factor$codes + (as.integer(factor$first) + before), size * cells)
  })
  t(matrix(from_device(Reduce(`+`, sums)), size))
}

#' @export
maximum_effects.gpu_absorbed_fit <- function(fit, plan, vcov, level) { # nolint: object_name_linter.
  covariance <- absorbed_errors(fit, vcov)$covariance
  effects <- compared_averages(averages_with_gradients(plan, absorbed_estimate(fit)), plan)
  parts <- split_gradients(fit, effects[, -1, drop = FALSE])
  slopes <- parts$slopes[, !is.na(fit$coefficients), drop = FALSE]
  errors <- sqrt(rowSums(slopes * (slopes %*% covariance)) + parts$variances)
  table <- cbind(effects[, 1], errors, effects[, 1] + outer(errors, qnorm(interval_ends(level))))
  table[!parts$is_estimable, ] <- NA
  unname(table)
}
