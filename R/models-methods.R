# Methods that both kinds of fit share.

check_format <- function(fit) {
  if (isTRUE(.subset2(fit, "format_version") > fit_format)) {
    stop_input("This fit was saved by a newer gpubase. Update the package.")
  }
}

#' @export
`$.gpu_logit_fit` <- function(x, name) {
  check_format(x)
  .subset2(x, name, exact = FALSE)
}

require_rows <- function(fit) {
  if (!is.null(fit$shards)) {
    stop_input(
      "This needs the fit's rows, which stayed on the cluster's workers. `summary()`, `vcov()`, ",
      "`AIC()`, `confint.default()` and `predict()` with `newdata` do not."
    )
  }
  check_unchanged(fit)
}

require_dense <- function(fit, what) {
  if (isTRUE(fit$sparse)) {
    stop_input(what, " would make the sparse model matrix dense. Fit a dense one for it.")
  }
}

require_formula <- function(fit, what) {
  if (is.null(fit$terms)) {
    stop_input(what, " needs a fit made from a formula, but this one was made from a matrix.")
  }
}

#' @export
formula.gpu_logit_fit <- function(x, ...) {
  require_formula(x, "This")
  formula(x$terms)
}

#' @export
nobs.gpu_logit_fit <- function(object, ...) {
  as_count(object$weighted_rows)
}

#' @export
family.gpu_logit_fit <- function(object, ...) {
  binomial()
}

#' @export
model.matrix.gpu_logit_fit <- function(object, data = NULL, ...) {
  if (is.null(data) || is.null(object$terms)) require_rows(object)
  if (is.null(object$terms)) {
    return(with_intercept(object, object$inputs$x))
  }
  frame <- object$model
  if (!is.null(data)) frame <- model.frame(object$terms, data, xlev = object$xlevels)
  model_matrix_maker(object$sparse)(object$terms, frame, object$contrasts)
}

with_intercept <- function(fit, x) {
  if (is_gpu_sparse(x)) x <- as_host_sparse(x)
  x <- if (is_host_sparse(x)) as_compressed_columns(x, "x") else as.matrix(x)
  if (fit$added_intercept) x <- if (isS4(x)) with_ones(x) else cbind(rep(1, nrow(x)), x)
  colnames(x) <- names(fit$coefficients)
  x
}

cat_call <- function(fit) {
  cat("\nCall:  ", paste(deparse(fit$call, nlines = 10), collapse = "\n"), "\n\n", sep = "")
}

cat_missing <- function(fit) {
  message <- naprint(fit$na.action)
  if (nzchar(message)) cat("  (", message, ")\n", sep = "")
}

interval_names <- function(level) {
  paste(format(100 * interval_ends(level), trim = TRUE, scientific = FALSE, digits = 3), "%")
}

interval_ends <- function(level) {
  check_fraction(level, "level")
  c(1 - level, 1 + level) / 2
}

# The positions of the coefficients that `parm` names or numbers; NULL means all.
select_coefficients <- function(fit, parm) {
  names <- names(fit$coefficients)
  if (is.null(parm)) {
    return(seq_along(names))
  }
  chosen <- if (is.character(parm)) {
    match(parm, names)
  } else {
    as_input_error(seq_along(names)[parm], "`parm`")
  }
  if (anyNA(chosen)) stop_input("`parm` must choose among ", name_list(names), ".")
  chosen
}

# Shards can have more rows than an integer holds.
as_count <- function(x) {
  if (x < 2^31) as.integer(x) else x
}
