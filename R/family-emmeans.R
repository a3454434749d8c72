# emmeans works on the main predictor, or on predictions with the delta method or their draws.

# nolint start: object_name_linter.

#' @exportS3Method emmeans::recover_data
#' @rawNamespace S3method(emmeans::recover_data, gpu_family_posterior, recover_data.gpu_family_fit)
recover_data.gpu_family_fit <- function(object, ...) {
  require_formula(object, "emmeans")
  emmeans::recover_data(
    object$call, delete.response(object$terms), object$na.action, frame = object[["model"]], ...
  )
}

#' @exportS3Method emmeans::emm_basis
#' @rawNamespace S3method(emmeans::emm_basis, gpu_family_posterior, emm_basis.gpu_family_fit)
emm_basis.gpu_family_fit <- function(object, trms, xlev, grid, ..., mode = NULL, vcov. = NULL,
                                     times = NULL, p = NULL) {
  # nolint end
  estimate <- family_estimate(object)
  mode <- mode %||% estimate$definition$marginal %||% "link"
  frame <- model.frame(trms, grid, na.action = na.pass, xlev = xlev)
  design <- list(
    x = formula_design(trms, frame, object$contrasts, FALSE),
    offset = grid[[".offset."]] %||% model.offset(frame)
  )
  is_linear <- mode == "latent" || mode == "link" && is.null(estimate$definition$link_labels)
  found <- if (is_linear) {
    linear_basis(object, estimate, design, mode)
  } else {
    outcome_basis(
      object, estimate, design, chosen_outcome(estimate, mode, list(times = times, p = p))
    )
  }
  if (!is.null(estimate$definition$outcomes$survival)) {
    found$misc$postGridHook <- without_surv_transformation
  }
  covariance <- if (is_posterior(object)) vcov(object) else covariance_for(object, vcov.)
  if (!is_linear) {
    found$V <- if (is_posterior(object)) {
      cov(found$post.beta)
    } else {
      found$X %*% covariance %*% t(found$X)
    }
    found$X <- diag(length(found$bhat))
  }
  utils::modifyList(
    list(V = covariance, nbasis = matrix(NA), dffun = function(k, dfargs) Inf, dfargs = list()),
    found
  )
}

# emmeans takes the call of Surv() for a transformation of the response.
without_surv_transformation <- function(grid, ...) {
  grid@misc$tran2 <- NULL
  if (!identical(grid@misc$tran, "log")) grid@misc$tran <- NULL
  grid
}

# The latent scale of an ordinal model has its thresholds' mean at 0.
linear_basis <- function(fit, estimate, design, mode) {
  main <- estimate$predictors[[main_parts(fit$layout)[[1]]]]
  x <- matrix(0, nrow(design$x), length(fit$coefficients))
  x[, main$places] <- host_matrix(design$x) %*% main$map
  cuts <- Find(is_cuts, fit$layout$parts)$places
  if (mode == "latent" && is.null(cuts)) stop_input("Only an ordinal model has a latent mode.")
  if (mode == "latent") x[, cuts] <- -1 / length(cuts)
  link <- estimate$definition$main_link %||% fit$family$link[[1]]
  list(
    X = x, bhat = unname(fit$coefficients),
    misc = if (is.null(cuts) && link != "identity") {
      list(tran = link, inv.lbl = "response")
    } else {
      list()
    },
    nbasis = if (length(fit[["null_space"]]) > 0) qr.Q(qr(fit$null_space)) else matrix(NA),
    post.beta = if (is_posterior(fit)) as.matrix(fit)
  )
}

# `X` has the predictions' gradients. They have the offset, which emmeans must not add again.
outcome_basis <- function(fit, estimate, design, outcome) {
  if (is.null(outcome$f) || outcome$type == "class") {
    stop_input("emmeans cannot average the type \"", outcome$type, "\" here. Use `predict()`.")
  }
  values <- outcome_values(outcome)
  name <- if (is.null(fit$origin$estimate$likelihood$shape$categories)) {
    outcome$argument
  } else {
    deparse1(fit$formula[[2]])
  }
  found <- list(misc = c(
    list(offset.mult = 0, estName = outcome$type),
    if (!is.null(outcome$labels)) list(ylevs = setNames(list(outcome$labels), name))
  ))
  if (is_posterior(fit)) {
    draws <- outcome_draws(design, draws_estimate(fit), outcome)
    found$post.beta <- matrix(draws, nrow(draws))
    return(c(found, list(bhat = colMeans(found$post.beta))))
  }
  rows <- do.call(rbind, lapply(values, function(y) {
    do.call(rbind, each_predicted_block(design, estimate, function(block) {
      terms <- outcome_terms(outcome, y, block, estimate, 1)
      gradients <- along_root(block, estimate, terms[-1], diag(length(estimate$parameters)), y)
      cbind(from_device(terms[[1]]), from_device(gradients))
    }))
  }))
  if (!all(is_determined(fit, rows))) {
    stop_input("Aliased columns leave some of these predictions open. Use `mode = \"link\"`.")
  }
  c(found, list(bhat = rows[, 1], X = rows[, 1 + which(estimate$is_estimated), drop = FALSE]))
}
