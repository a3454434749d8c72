# Methods of other packages' generics for a fit from gpu_family().

# nolint start: object_name_linter, object_length_linter.

#' @exportS3Method generics::glance
glance.gpu_family_fit <- function(x, ...) {
  tibble::tibble(
    logLik = x$loglik, AIC = AIC(x), BIC = BIC(x), df = x$df, df.residual = x$df.residual,
    nobs = nobs(x), converged = x$converged
  )
}

#' @exportS3Method lmtest::coeftest
coeftest.gpu_family_fit <- function(x, vcov. = NULL, df = Inf, ...) {
  lmtest::coeftest.default(x, vcov., df, ...)
}

#' @exportS3Method generics::augment
#' @rawNamespace S3method(generics::augment, gpu_family_posterior, augment.gpu_family_fit)
augment.gpu_family_fit <- function(x, data = model.frame(x), newdata = NULL, type.predict = NULL,
                                   se_fit = FALSE, ...) {
  require_formula(x, "`augment()`")
  check_flag(se_fit, "se_fit")
  has_categories <- !is.null(origin_of(x)$estimate$likelihood$shape$categories)
  predicted <- predict(
    x, newdata, type.predict %||% if (has_categories) "class", se.fit = se_fit, ...
  )
  added <- if (se_fit) setNames(predicted, c(".fitted", ".se.fit")) else list(.fitted = predicted)
  if (is.matrix(added$.fitted)) stop_input("That type has several columns. Use `predict()`.")
  if (is.null(newdata) && !has_categories) added$.resid <- or_null(residuals(x))
  with_added_columns(x, data, newdata, added)
}

#' @exportS3Method survival::concordance
concordance.gpu_family_fit <- function(object, ...) {
  model <- local_model(origin_of(object))
  y <- given_response(model)
  if (!inherits(y, "Surv")) stop_input("`concordance()` takes a survival model.")
  predictors <- without_padding(predict(object, type = "link"), object)
  structure(class = "concordance", survival::concordancefit(
    y, predictors, stratum_codes(model$frame, object$layout), model$weights, ...,
    reverse = object$family$family == "cox"
  ))
}

#' @exportS3Method bayesplot::pp_check
pp_check.gpu_family_posterior <- function(object, plotfun = NULL, ...) {
  found <- origin_of(object)$estimate$likelihood$shape$censorings
  if (all(found == "none")) {
    return(pp_check.gpu_posterior(object, plotfun %||% "dens_overlay", ...))
  }
  is_kaplan_meier <- isTRUE(grepl("km_overlay", plotfun %||% "km_overlay"))
  if (!is_kaplan_meier || !all(found %in% c("none", "right"))) {
    stop_input("New times are not censored. Only `\"km_overlay\"` allows for that, on the right.")
  }
  status <- local_model(origin_of(object), needs_design = FALSE)$responses$status
  used <- fit_rows(object)$weights > 0
  pp_check.gpu_posterior(object, plotfun %||% "km_overlay", ..., status_y = status[used])
}

# nolint end

# Their defaults would take the coefficients for those of one linear model.
#' @rawNamespace S3method(car::vif, gpu_family_fit, refuse_other_package)
#' @rawNamespace S3method(parameters::model_parameters, gpu_family_fit, refuse_other_package)
#' @rawNamespace S3method(performance::r2, gpu_family_fit, refuse_other_package)
#' @rawNamespace S3method(performance::check_collinearity, gpu_family_fit, refuse_other_package)
#' @rawNamespace S3method(performance::model_performance, gpu_family_fit, refuse_other_package)
refuse_other_package <- function(...) {
  stop_input("This does not take a fit from `gpu_family()`. See ?`gpu_family-methods`.")
}
