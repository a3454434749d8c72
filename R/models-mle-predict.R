#' @rdname gpu_glm-methods
#' @export
predict.gpu_glm <- function(object, newdata = NULL, type = c("link", "response", "terms"),
                            se.fit = FALSE, dispersion = NULL, terms = NULL, na.action = na.pass,
                            offset = NULL, ..., vcov = NULL) {
  refuse_other_covariance(give_vcov, ...)
  type <- check_choice(type, "type", c("link", "response", "terms"))
  check_flag(se.fit, "se.fit")
  scale <- if (se.fit || type == "terms") sqrt(dispersion %||% object$dispersion)
  if (type == "terms") {
    if (!is.null(vcov)) stop_input("`vcov` cannot be used with `type = \"terms\"`.")
    return(predict_terms(object, newdata, se.fit, scale^2, terms, na.action))
  }
  origin <- origin_of(object)
  estimate <- estimate_of(object, origin)
  if (!is.null(newdata) && !all(estimate$is_estimated)) {
    warn_gpubase("input", "prediction from a rank-deficient fit may be misleading")
  }
  spread <- if (se.fit) covariance_factors(object, estimate, vcov, scale)
  if (is.null(newdata) && origin$is_remote && is.null(offset)) {
    parts <- with_model(origin, function(model) {
      each_part(model, "predict_rows", estimate, type, spread)
    })
    design <- NULL
  } else {
    design <- prediction_design(object, newdata, offset, na.action, origin = origin)
    parts <- list(predict_rows(design, replace(estimate, "added_intercept", FALSE), type, spread))
  }
  column <- function(name) {
    values <- joined(lapply(parts, `[[`, name))
    names(values) <- row_labels(design$x)
    if (is.null(design$na.action)) values else napredict(design$na.action, values)
  }
  if (se.fit) {
    list(fit = column("fit"), se.fit = column("error"), residual.scale = scale)
  } else {
    column("fit")
  }
}

predict_terms <- function(fit, newdata, se.fit, dispersion, terms, action) {
  require_formula(fit, "`type = \"terms\"`")
  require_dense(fit, "`type = \"terms\"`")
  in_terms <- function(...) {
    predict(
      as_plain_glm(fit), ..., type = "terms", se.fit = se.fit, dispersion = dispersion,
      terms = terms
    )
  }
  if (is.null(newdata)) in_terms() else in_terms(newdata, na.action = action)
}

# The covariance as root %*% diag(signs) %*% t(root). One that is given may be indefinite.
covariance_factors <- function(fit, estimate, vcov, scale) {
  if (is.null(vcov)) {
    return(list(root = full_root(estimate) * scale, signs = 1))
  }
  covariance <- given_covariance(fit, vcov)
  sizes <- sqrt(pmax(abs(diag(covariance)), .Machine$double.xmin))
  parts <- as_input_error(eigen(covariance / outer(sizes, sizes), symmetric = TRUE), "`vcov`")
  root <- sweep(parts$vectors * sizes, 2, sqrt(abs(parts$values)), "*")
  list(root = full_root(estimate, root), signs = sign(parts$values))
}

predict_rows <- function(model, estimate, type, spread) {
  likelihood <- estimate$likelihood
  blocks <- each_block(model, estimate, function(block) {
    errors <- if (!is.null(spread)) sqrt(row_variances(block, spread$root, spread$signs))
    if (type == "response" && !is.null(errors)) {
      slopes <- row_quantity(likelihood, "slope", block$eta)
      # An offset of log(0) takes a probability to the end of its range, where it is flat.
      is_probability <- link_of(likelihood) %in% probability_links
      if (is_probability) {
        slopes <- apply_op("ifelse", apply_op("is.infinite", block$eta), 0, slopes)
      }
      errors <- errors * abs(slopes)
    }
    values <- if (type == "link") block$eta else fitted_means(likelihood, block$eta)
    list(fit = from_device(values), error = if (!is.null(errors)) from_device(errors))
  })
  column <- function(name) joined(lapply(blocks, `[[`, name))
  list(fit = column("fit"), error = if (!is.null(spread)) column("error"))
}
