# A fit has all the elements of a glm. Those with a value for each row, and those of the QR
# decomposition, are lazy vectors: see src/r_models_lazy.cpp.

row_elements <- c(
  "residuals", "fitted.values", "linear.predictors", "weights", "prior.weights", "y"
)

lazy_element <- function(origin, name, length, attributes = list(), ...) {
  cpp_lazy_vector(list(length = length, origin = origin, name = name, ...), attributes)
}

with_glm_elements <- function(fit, model) {
  origin <- fit$origin
  origin$estimate <- estimate_of(fit, origin)
  origin$summary <- fit[c("deviance", "rank", "is_binary")]
  rows <- as.double(fit$rows)
  labels <- if (!origin$is_remote) row_labels(model$x)
  # Quick fits would notice the wrapper's own call.
  lazy <- function(name, length, ...) {
    recipe <- list(length = length, origin = origin, name = name)
    .Call(`_gpubase_cpp_lazy_vector`, recipe, list(...))
  }
  by_row <- lapply(row_elements, lazy, rows, names = labels)
  names(by_row) <- row_elements

  is_aliased <- is.na(fit$coefficients)
  pivot <- if (any(is_aliased)) order(is_aliased) else seq_along(is_aliased)
  names <- names(is_aliased)[pivot]
  size <- length(names)
  used <- fit$weighted_rows
  elements <- c(by_row, list(
    offset = if (!is.null(model$offset)) lazy("offset", rows), effects = lazy("effects", used),
    R = lazy("R", size^2, dim = c(size, size), dimnames = list(names, names)),
    aic = fit[["aic"]] %||% immediate_aic(fit, model, origin$estimate) %||% lazy("aic", 1),
    method = "glm.fit"
  ))
  if (used < 2^31) {
    decomposed <- lazy(
      "qr", used * size, dim = c(used, size), dimnames = list(if (used == rows) labels, names)
    )
    elements$qr <- list(
      qr = decomposed, rank = fit$rank, qraux = lazy("qraux", size), pivot = pivot, tol = 1e-11
    )
    class(elements$qr) <- "qr"
  }
  fit[names(elements)] <- elements
  fit
}

# The core calls this for a lazy vector's values. Saved fits hold its arguments.
compute_element <- function(recipe) {
  origin <- opened(recipe$origin)
  estimate <- origin$estimate
  values <- switch(recipe$name,
    qr = ,
    qraux = ,
    effects = ,
    R = take_from_decomposition(origin, recipe$name),
    aic = with_model(
      origin, function(model) akaike(model, estimate, origin$summary),
      needs_design = !has_standard_aic(estimate$likelihood)
    ),
    deviance.resid = with_model(
      origin, function(model) deviance_residuals(model, estimate, recipe$omitted)
    ),
    covariance = from_root(estimate$root) * recipe$scale,
    with_model(
      origin, function(model) joined(each_part(model, "row_element", estimate, recipe$name))
    )
  )
  values <- as.double(values)
  if (length(values) != recipe$length) {
    stop_input("The fit's data no longer have the rows that they had.")
  }
  values
}

deviance_residuals <- function(model, estimate, omitted) {
  of <- function(name) joined(each_part(model, "row_element", estimate, name))
  y <- of("y")
  means <- of("fitted.values")
  squares <- estimate$likelihood$family$dev.resids(y, means, of("prior.weights"))
  naresid(omitted, ifelse(y > means, 1, -1) * sqrt(pmax(squares, 0)))
}

# The fit has already decided which columns are aliased.
pivoted_qr <- function(x, is_estimated) {
  pivot <- order(!is_estimated)
  decomposition <- qr(if (is.unsorted(pivot)) x[, pivot, drop = FALSE] else x, tol = 0)
  decomposition[c("rank", "pivot", "tol")] <- list(sum(is_estimated), pivot, 1e-11)
  decomposition
}

# One decomposition serves four elements. Each is handed over, so that it is not held twice.
take_from_decomposition <- function(origin, name) {
  require_dense(origin, "This needs a QR decomposition, which")
  cache <- origin$cache
  if (name == "effects" || is.null(cache$design)) check_has_rows(origin)
  if (is.null(cache[[name]])) list2env(decomposition_of(origin), cache)
  on.exit(cache[[name]] <- NULL)
  cache[[name]]
}

# What the decomposition is of: the `used` rows of `x`, each times its `root`. It has no response.
weighted_design <- function(origin) {
  origin$cache$design %||% {
    model <- local_model(origin)
    estimate <- origin$estimate
    used <- row_element(model, estimate, "prior.weights") > 0
    list(
      x = with_intercept(model$x, estimate$added_intercept, estimate$names), used = used,
      root = sqrt(row_element(model, estimate, "weights")[used])
    )
  }
}

decomposition_of <- function(origin) {
  design <- weighted_design(origin)
  x <- host_matrix(design$x)
  dimnames(x) <- NULL
  x <- (if (all(design$used)) x else x[design$used, , drop = FALSE]) * design$root
  decomposition <- pivoted_qr(x, origin$estimate$is_estimated)
  upper <- diag(ncol(x))
  if (ncol(x) > 0) upper[seq_len(min(dim(x))), ] <- qr.R(decomposition)
  effects <- if (has_rows(origin)) {
    model <- local_model(origin)
    of <- function(name) row_element(model, origin$estimate, name)
    working <- of("linear.predictors") - of("offset") + of("residuals")
    qr.qty(decomposition, working[design$used] * design$root)
  }
  c(decomposition[c("qr", "qraux")], list(R = upper, effects = effects))
}

# R reads a lazy vector with the collector off, so it is computed before R gets it.
fit_element <- function(fit, name, exact) {
  value <- .subset2(upgraded_fit(fit), name, exact = exact)
  # After a fit is read from a file, a lazy vector may need the rows of another element.
  if (cpp_is_unread(value) || inherits(value, "qr")) restored_fit(fit)
  # The model frame shares its columns with the user's data.
  if (identical(name, "model") && !is.null(value)) check_unchanged(origin_of(fit))
  if (identical(name, "qr")) require_dense(fit, "This needs a QR decomposition, which")
  value <- cpp_force(value)
  # So many names are not worth making with each fit.
  if (identical(name, "effects")) {
    estimated <- names(fit$coefficients)[!is.na(fit$coefficients)]
    names(value) <- c(estimated, character(length(value) - length(estimated)))
  }
  value
}

#' @export
#' @rawNamespace S3method("$", gpu_posterior, "$.gpu_glm")
`$.gpu_glm` <- function(x, name) {
  fit_element(x, name, FALSE)
}

#' @export
`[[.gpu_glm` <- function(x, i, ...) {
  if (is_one_string(i) && ...length() == 0) fit_element(x, i, TRUE) else .subset2(x, i, ...)
}

# For other packages' methods that look at the first class alone.
as_plain_glm <- function(fit) {
  # MASS has the methods that know a negative binomial's dispersion.
  if (!is.null(fit[["theta"]])) loadNamespace("MASS")
  structure(unclass(restored_fit(fit)), class = glm_classes(fit))
}

# With an estimated theta a fit has the elements of MASS::glm.nb(), whose class other packages know.
glm_classes <- function(fit) {
  c(if (!is.null(fit[["theta"]])) "negbin", "glm", "lm")
}

# Editors call this on every object, so it computes nothing.
#' @importFrom utils str
#' @export
str.gpu_glm <- function(object, ..., give.attr = TRUE, indent.str = " ") {
  described <- function(x) {
    if (inherits(x, "qr")) x[] <- lapply(x, described)
    if (cpp_is_unread(x)) structure(list(dim(x) %||% length(x)), class = "gpubase_unread") else x
  }
  str(lapply(unclass(object), described), ..., give.attr = give.attr, indent.str = indent.str)
  if (give.attr) {
    cat(indent.str, "- attr(*, \"class\")=", sep = "")
    str(class(object), vec.len = 8)
  }
}

#' @export
str.gpubase_unread <- function(object, ...) {
  extents <- paste0("1:", format(object[[1]], scientific = FALSE, trim = TRUE))
  cat(" num [", toString(extents), "] (computed when it is read)\n", sep = "")
}
