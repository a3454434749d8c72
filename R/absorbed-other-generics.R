# Methods of other packages' generics for a fit with absorbed effects.

# nolint start: object_name_linter, object_length_linter.

#' @exportS3Method generics::tidy
tidy.gpu_absorbed_fit <- function(x, conf.int = FALSE, conf.level = 0.95, exponentiate = FALSE, ...,
                                  vcov = NULL) {
  found <- summary(x, ..., vcov = vcov)
  tidy_table(found$coefficients, conf.int, exponentiate, function() {
    x$coefficients + outer(found$coefficients[, 2], qt(interval_ends(conf.level), found$df))
  })
}

#' @exportS3Method generics::glance
glance.gpu_absorbed_fit <- function(x, ...) {
  tibble::tibble(
    r.squared = x$r_squared, within.r.squared = x$within_r_squared, logLik = x$loglik,
    AIC = AIC(x), BIC = BIC(x), deviance = x$deviance, df.residual = x$df.residual, nobs = nobs(x),
    converged = x$converged
  )
}

#' @exportS3Method generics::augment
augment.gpu_absorbed_fit <- function(x, data = model.frame(x), newdata = NULL,
                                     type.predict = "link", ...) {
  added <- list(.fitted = predict(x, newdata, type.predict, ...))
  if (is.null(newdata)) {
    labels <- row_labels(local_model(origin_of(x))$x)
    added <- lapply(c(added, list(.resid = residuals(x))), \(own) naresid(x$na.action, own[labels]))
  }
  with_added_columns(x, data, newdata, added)
}

#' @exportS3Method lmtest::coeftest
coeftest.gpu_absorbed_fit <- function(x, vcov. = NULL, df = NULL, ...) {
  errors <- errors_for_package(x, vcov., ...)
  lmtest::coeftest.default(x, errors$covariance, df %||% errors$df)
}

#' @exportS3Method car::linearHypothesis
linearHypothesis.gpu_absorbed_fit <- function(model, hypothesis.matrix, rhs = NULL, test = NULL,
                                              vcov. = NULL, ..., type = NULL, cluster = NULL) {
  if ("white.adjust" %in% ...names()) stop_input("Give `type = \"HC1\"` or `cluster` instead.")
  given <- Filter(length, list(type = type, cluster = cluster))
  errors <- do.call(errors_for_package, c(list(model, vcov.), given))
  is_known <- !is.na(diag(errors$covariance))
  slopes <- structure(class = "gpu_fixed_part", list(
    coefficients = model$coefficients[!is.na(model$coefficients)][is_known],
    vcov = errors$covariance[is_known, is_known, drop = FALSE], formula = model$formula,
    df.residual = errors$df
  ))
  test <- test %||% if (is.finite(errors$df)) "F" else "Chisq"
  car::linearHypothesis(slopes, hypothesis.matrix, rhs, test, ...)
}

# Those packages hand their further arguments to a function that gives the covariance.
errors_for_package <- function(fit, vcov, ...) {
  if (is.function(vcov)) absorbed_errors(fit, vcov(fit, ...)) else absorbed_errors(fit, vcov, ...)
}

#' @exportS3Method sandwich::estfun
#' @rawNamespace S3method(sandwich::vcovBS, gpu_absorbed_fit, estfun.gpu_absorbed_fit)
#' @rawNamespace S3method(sandwich::vcovHC, gpu_absorbed_fit, estfun.gpu_absorbed_fit)
estfun.gpu_absorbed_fit <- function(x, ...) {
  stop_input("sandwich cannot count absorbed effects. Use `vcov(fit, type = , cluster = )`.")
}

#' @exportS3Method emmeans::recover_data
recover_data.gpu_absorbed_fit <- function(object, ...) {
  frame <- object[["model"]]
  dropped <- origin_of(object)$absorbed$dropped
  omitted <- object$na.action
  places <- setdiff(seq_len(object$rows + length(omitted)), omitted)
  emmeans::recover_data(
    object$call, delete.response(object$terms), sort(c(omitted, places[dropped])),
    frame = if (!is.null(frame)) frame[!seq_len(nrow(frame)) %in% dropped, , drop = FALSE], ...
  )
}

# The intercept is the mean of the rows' effects.
#' @exportS3Method emmeans::emm_basis
emm_basis.gpu_absorbed_fit <- function(object, trms, xlev, grid, ..., vcov. = NULL, type = NULL,
                                       cluster = NULL) {
  errors <- absorbed_errors(object, vcov., cluster = cluster)
  absorbed <- origin_of(object)$absorbed
  weights <- fit_rows(object)$weights
  shares <- numeric(length(absorbed$are_used))
  for (factor in absorbed$factors) {
    shares[level_places(factor)] <- rowsum(weights, factor$codes) / sum(weights)
  }
  mean <- split_gradients(object, rbind(c(numeric(ncol(object$projections)), shares)))
  is_estimated <- !is.na(object$coefficients)
  map <- rbind(mean$slopes[, is_estimated, drop = FALSE], diag(sum(is_estimated)))
  covariance <- map %*% tcrossprod(errors$covariance, map)
  covariance[1, 1] <- covariance[1, 1] + mean$variances
  frame <- model.frame(trms, grid, na.action = na.pass, xlev = xlev)
  list(
    X = host_matrix(formula_design(trms, frame, object$contrasts, FALSE)),
    bhat = unname(c(sum(shares * object$level_effects), object$coefficients)), V = covariance,
    nbasis = if (all(is_estimated)) {
      matrix(NA)
    } else {
      qr.Q(qr(rbind(mean$slopes %*% object$null, object$null)))
    },
    dffun = function(k, dfargs) dfargs$df, dfargs = list(df = errors$df),
    misc = emmeans::.std.link.labels(object$family, list())
  )
}

# nolint end
