# Methods that both kinds of fit share.

require_dense <- function(fit, what) {
  if (isTRUE(.subset2(fit, "sparse"))) {
    stop_input(what, " would make the sparse model matrix dense. Fit a dense one for it.")
  }
}

require_formula <- function(fit, what) {
  if (is.null(fit$terms)) {
    stop_input(what, " needs a fit made from a formula, but this one was made from a matrix.")
  }
}

#' @export
#' @rawNamespace S3method(formula, gpu_posterior, formula.gpu_glm)
formula.gpu_glm <- function(x, ...) {
  require_formula(x, "This")
  if (is.null(origin_of(x)$groups)) formula(x$terms) else x$formula
}

#' @export
#' @rawNamespace S3method(nobs, gpu_posterior, nobs.gpu_glm)
#' @rawNamespace S3method(nobs, gpu_multilevel_fit, nobs.gpu_glm)
nobs.gpu_glm <- function(object, ...) {
  as_count(object$weighted_rows)
}

#' @export
#' @rawNamespace S3method(family, gpu_posterior, family.gpu_glm)
#' @rawNamespace S3method(family, gpu_multilevel_fit, family.gpu_glm)
family.gpu_glm <- function(object, ...) {
  object$family
}

#' @export
#' @rawNamespace S3method(model.matrix, gpu_posterior, model.matrix.gpu_glm)
model.matrix.gpu_glm <- function(object, data = NULL, ...) {
  if (is.null(data) || is.null(object$terms)) {
    return(host_matrix(own_design(object)))
  }
  frame <- model.frame(object$terms, data, xlev = object$xlevels)
  host_matrix(formula_design(object$terms, frame, object$contrasts, object$sparse))
}

own_design <- function(fit) {
  with_intercept(local_model(origin_of(fit))$x, fit$added_intercept, design_names(fit))
}

cat_call <- function(fit) {
  cat("\nCall:  ", paste(deparse(fit$call, nlines = 10), collapse = "\n"), "\n\n", sep = "")
}

# Fits that were saved before they recorded a precision are in doubles.
describe_place <- function(fit) {
  is_mixed <- identical(fit[["precision"]], "mixed")
  paste(toString(fit$device), "in", if (is_mixed) "mixed" else "double", "precision")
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
select_coefficients <- function(fit, parm, names = base::names(fit$coefficients)) {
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

# Other packages pass all sorts of arguments to a method, so most must be let through. But one that
# asks for another covariance, in the spelling of any package, would leave wrong standard errors.
refuse_other_covariance <- function(advice, ...) {
  names <- ...names()
  if (is.null(names)) {
    return(invisible())
  }
  asks <- grep("^(clust|vcov|robust|se[._]?type|type$|hc|sandwich|replicates)", tolower(names))
  asks <- Filter(function(k) !is.null(...elt(k)) && !isFALSE(...elt(k)), asks)
  if (length(asks) > 0) stop_input(name_list(names[asks]), " would be ignored. ", advice)
}

give_vcov <- "For other standard errors, give `vcov = vcov(fit, type = , cluster = )`."

# broom's form of a summary's table. intervals() gives the ends, if they are wanted.
tidy_table <- function(table, has_intervals, exponentiate, intervals) {
  check_flag(has_intervals, "conf.int")
  check_flag(exponentiate, "exponentiate")
  scale <- if (exponentiate) exp else identity
  column <- function(j, from = table) unname(from[, j])
  tidied <- tibble::tibble(
    term = as.character(rownames(table)), estimate = scale(column(1)), std.error = column(2),
    statistic = column(3), p.value = column(4)
  )
  if (has_intervals) tidied[c("conf.low", "conf.high")] <- lapply(1:2, column, scale(intervals()))
  tidied
}

cat_heading <- function(x) {
  cat_call(x)
  if (!is.null(x[["heading"]])) writeLines(c(x$heading, ""))
}
