# anova(), drop1() and add1() are those of stats, with their fits made on the device.

# A stand-in for glm.fit(). Rao's test also asks it for least squares, which stays with stats.
device_fitter <- function(fit) {
  device <- refit_device(fit)
  function(x, y, weights = NULL, start = NULL, offset = NULL, family = gaussian(),
           control = list(), intercept = TRUE) {
    if (family$family != "binomial") {
      require_dense(fit, "Rao's test")
      return(glm.fit(x, y, weights, offset = offset, family = family, intercept = intercept))
    }
    # The fit itself has already warned about fractional counts.
    suppressWarnings(classes = "gpubase_input_warning", gpu_logit_fit.default(
      x, y, FALSE, weights, offset,
      control = control, device = device
    ))
  }
}

# anova() asks the fit for its `method`, but these name glm.fit() and take no other fitter.
with_device_fitter <- function(generic, fit) {
  require_rows(fit)
  require_formula(fit, paste0("`", generic, "()`"))
  method <- utils::getS3method(generic, "glm")
  ours <- list(glm.fit = device_fitter(fit))
  if (isTRUE(fit$sparse)) {
    ours$model.matrix <- function(object, ...) {
      model_matrix_maker(inherits(object, "terms"))(object, ...)
    }
  }
  environment(method) <- list2env(ours, parent = environment(method))
  method
}

#' @export
anova.gpu_logit_mle <- function(object, ...) {
  for (fit in list(object, ...)) {
    if (inherits(fit, "gpu_logit_nuts")) stop_not_maximum("`anova()`")
    if (inherits(fit, "gpu_logit_fit")) require_formula(fit, "`anova()`")
  }
  NextMethod()
}

#' @export
drop1.gpu_logit_mle <- function(object, scope, ...) {
  with_device_fitter("drop1", object)(object, scope, ...)
}

#' @export
add1.gpu_logit_mle <- function(object, scope, ...) {
  with_device_fitter("add1", object)(object, scope, ...)
}
