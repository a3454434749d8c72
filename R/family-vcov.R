#' @rdname gpu_family-methods
#' @export
vcov.gpu_family_fit <- function(object, complete = TRUE, ..., type = NULL, cluster = NULL) {
  refuse_other_covariance("The arguments are `type` and `cluster`.", ...)
  covariance <- if (is.null(type) && is.null(cluster)) {
    object$vcov
  } else {
    type <- check_choice(type %||% "HC0", "type", c(if (is.null(cluster)) "model", "HC0", "HC1"))
    groups <- if (!is.null(cluster)) cluster_codes(object, cluster)
    complete_covariance(object, if (type == "model") {
      from_root(object$covariance_root)
    } else {
      sandwich_covariance(object, type, groups, scored_estimate(object))
    })
  }
  is_estimated <- !is.na(object$coefficients)
  if (complete) covariance else covariance[is_estimated, is_estimated, drop = FALSE]
}

scored_estimate <- function(fit) {
  estimate <- family_estimate(fit)
  if (!is.null(estimate$definition$scores)) estimate$scores <- estimate$definition$scores(fit)
  if (!is.null(fit$family$fn)) check_same_likelihood(fit, estimate)
  estimate
}

check_same_likelihood <- function(fit, estimate) {
  parts <- each_block_freed(local_model(origin_of(fit)), estimate, function(block) {
    as.vector(sum(weighted(block, density_terms(block, estimate, 0)[[1]])))
  })
  if (!have_one_value(fit$loglik, sum(unlist(parts)))) {
    stop_input("The family's function has changed since the fit, or what it reads has. Fit again.")
  }
}

# As survival does for a `cluster()` term, and so without the factor for few clusters.
with_default_clusters <- function(fit, cluster) {
  if (is.null(cluster)) {
    return(fit)
  }
  codes <- cluster_codes(fit, cluster)[[1]]
  count <- length(unique(codes[fit_rows(fit)$weights > 0]))
  fit$vcov <- vcov(fit, cluster = codes) * (count - 1) / count
  fit$errors <- paste("robust for", whole_number(count), "clusters")
  fit
}

# The covariance of the estimated coefficients, in which those on a bound count as known.
covariance_for <- function(fit, vcov) {
  covariance <- given_covariance(fit, vcov %||% fit$vcov)
  is_bound <- names(fit$coefficients)[!is.na(fit$coefficients)] %in% fit$at_bound
  covariance[is_bound, ] <- covariance[, is_bound] <- 0
  covariance
}

# nolint start: object_name_linter.

#' @exportS3Method sandwich::estfun
estfun.gpu_family_fit <- function(x, ...) {
  estimate <- scored_estimate(x)
  model <- local_model(origin_of(x))
  scores <- do.call(rbind, each_block(model, estimate, function(block) {
    from_device(block_scores(block, estimate))
  }))
  dimnames(scores) <- list(row_labels(model$x), names(x$coefficients))
  naresid(x$na.action, scores[, estimate$is_estimated, drop = FALSE])
}

#' @exportS3Method sandwich::bread
bread.gpu_family_fit <- function(x, ...) {
  vcov(x, complete = FALSE, type = "model") * x$rows
}

#' @exportS3Method sandwich::vcovHC
vcovHC.gpu_family_fit <- function(x, type = "HC0", ...) {
  vcov(x, complete = FALSE, type = sub("^HC$", "HC0", type))
}

# nolint end
