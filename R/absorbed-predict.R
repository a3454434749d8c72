# Predictions, residuals and effects of a fit with absorbed effects.

#' @rdname gpu_absorbed
#' @export
predict.gpu_absorbed_fit <- function(object, newdata = NULL, type = c("link", "response"), ...,
                                     offset = NULL) {
  if (isTRUE(list(...)[["se.fit"]])) {
    stop_input("Absorbed effects have no standard errors, and so the predictions have none.")
  }
  do.call(check_no_dots, list(...)[!...names() %in% "se.fit"])
  type <- check_choice(type, "type", c("link", "response"))
  origin <- origin_of(object)
  design <- prediction_design(object, newdata, offset, origin = origin)
  design$absorbed <- origin$absorbed
  if (!is.null(newdata)) {
    design$absorbed <- absorbed_in(origin$absorbed, newdata, environment(object$terms))
    if (length(design$absorbed$factors[[1]]$codes) != nrow(design$x)) {
      stop_input("`newdata` must be a data frame with all the model's variables.")
    }
    if (anyNA(object$coefficients) || !origin$absorbed$redundancy$is_exact) {
      warn_gpubase("input", "prediction from a rank-deficient fit may be misleading")
    }
  }
  values <- predict_rows(design, absorbed_estimate(object, origin), type, NULL)$fit
  values <- setNames(replace(values, design$absorbed$unknown, NA), row_labels(design$x))
  if (is.null(newdata)) without_dropped(values, object) else values
}

# Rows that were dropped go as those with missing values did, so na.exclude() gives them NA.
without_dropped <- function(values, fit) {
  dropped <- origin_of(fit)$absorbed$dropped
  if (!origin_of(fit)$absorbed$keeps_places) {
    return(if (length(dropped) > 0) values[-dropped] else values)
  }
  naresid(fit$na.action, replace(values, dropped, NA))
}

#' @export
fitted.gpu_absorbed_fit <- function(object, ...) {
  predict(object, type = "response", ...)
}

#' @export
residuals.gpu_absorbed_fit <- function(object, type = NULL, ...) {
  check_no_dots(...)
  model <- local_model(origin_of(object))
  usual <- if (is_linear_model(model$likelihood)) "response" else "deviance"
  eta <- row_element(model, absorbed_estimate(object), "linear.predictors")
  without_dropped(
    suppressWarnings(residuals_at(eta, fit_rows(object), object$family, type %||% usual)), object
  )
}

#' @export
weights.gpu_absorbed_fit <- function(object, ...) {
  check_no_dots(...)
  without_dropped(fit_rows(object)$weights, object)
}

#' @export
model.matrix.gpu_absorbed_fit <- function(object, ...) {
  check_no_dots(...)
  x <- model.matrix.gpu_glm(object)
  rows <- !seq_len(nrow(x)) %in% origin_of(object)$absorbed$dropped
  structure(x[rows, -1, drop = FALSE], assign = attr(x, "assign")[-1])
}

# Each later factor gives its first level's effect to the first factor.
#' @exportS3Method nlme::fixef
fixef.gpu_absorbed_fit <- function(object, ...) { # nolint: object_name_linter.
  check_no_dots(...)
  absorbed <- origin_of(object)$absorbed
  effects <- lapply(absorbed$factors, function(factor) {
    levels <- labelled_levels(factor)
    places <- level_places(factor)[order(levels$codes)]
    setNames(object$level_effects[places], levels$levels)[absorbed$are_used[places]]
  })
  references <- vapply(effects, `[[`, 0, 1)[-1]
  Map(`+`, effects, c(sum(references), -references))
}
