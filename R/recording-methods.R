# The methods of recorded vectors, which serve where code does not see the versions of
# R/versions-recorded.R. A vector that has been read, or that outlives its recording, has the class
# but plain values.

#' @export
Ops.gpu_recorded <- function(e1, e2) {
  record_operator(.Generic, e1, e2) %||% NextMethod()
}

#' @export
Math.gpu_recorded <- function(x, ...) {
  record_math(.Generic, x, ...) %||% NextMethod()
}

#' @export
Summary.gpu_recorded <- function(..., na.rm = FALSE) {
  record_summary(.Generic, ..., na.rm = na.rm) %||% NextMethod()
}

#' @export
`[.gpu_recorded` <- function(x, ...) {
  record_extraction(x, ...) %||% NextMethod()
}

#' @export
`[[.gpu_recorded` <- function(x, ...) {
  record_moved(`[[`, x, ...) %||% NextMethod()
}

#' @export
`[<-.gpu_recorded` <- function(x, ..., value) {
  record_subassignment(x, ..., value = value) %||% NextMethod()
}

#' @export
`[[<-.gpu_recorded` <- function(x, ..., value) {
  record_element_assignment(x, ..., value = value) %||% NextMethod()
}

#' @export
c.gpu_recorded <- function(...) {
  record_combined(...) %||% NextMethod()
}

#' @export
#' @rawNamespace S3method(rep_len, gpu_recorded, move_recorded)
#' @rawNamespace S3method(rep.int, gpu_recorded, move_recorded)
#' @rawNamespace S3method(rev, gpu_recorded, move_recorded)
#' @rawNamespace S3method(t, gpu_recorded, move_recorded)
#' @rawNamespace S3method(as.matrix, gpu_recorded, move_recorded)
rep.gpu_recorded <- function(x, ...) {
  record_moved(own_function(.Generic), x, ...) %||% NextMethod()
}

move_recorded <- rep.gpu_recorded

#' @export
#' @rawNamespace S3method(is.nan, gpu_recorded, is.na.gpu_recorded)
#' @rawNamespace S3method(is.finite, gpu_recorded, is.na.gpu_recorded)
#' @rawNamespace S3method(is.infinite, gpu_recorded, is.na.gpu_recorded)
is.na.gpu_recorded <- function(x) {
  record_operation(.Generic, x) %||% NextMethod()
}

#' @export
anyNA.gpu_recorded <- function(x, recursive = FALSE) {
  any(is.na(x))
}

#' @export
mean.gpu_recorded <- function(x, ...) {
  record_mean(x, ...) %||% NextMethod()
}

#' @export
diff.gpu_recorded <- function(x, lag = 1, differences = 1, ...) {
  for (turn in seq_len(differences)) {
    earlier <- seq_len(max(0, NROW(x) - lag))
    rows <- function(at) if (is.matrix(x)) x[at, , drop = FALSE] else x[at]
    x <- rows(earlier + lag) - rows(earlier)
  }
  x
}

#' @export
as.double.gpu_recorded <- function(x, ...) {
  if (is_recorded(x)) as.vector(x) + 0 else NextMethod()
}

#' @export
as.vector.gpu_recorded <- function(x, mode = "any") {
  if (!is_recorded(x) || !mode %in% c("any", "numeric", "double", "list")) {
    return(as.vector(unclass(x), mode))
  }
  if (mode == "list") recorded_elements(x) else `attributes<-`(x, list(class = oldClass(x)))
}

#' @export
as.list.gpu_recorded <- function(x, ...) {
  as.vector(x, "list")
}

# An order is a guard, and a loop that sorts gets a recording for each order.

#' @export
xtfrm.gpu_recorded <- function(x) {
  if (!is_recorded(x)) {
    return(NextMethod())
  }
  values <- cpp_peek(x)
  if (anyNA(x)) {
    return(as.vector(unclass(x)))
  }
  sorted <- x[order(values)]
  is_tied <- unclass(sorted[-1] == sorted[-length(x)])
  invisible(c(is_tied, unclass(sorted[-1] >= sorted[-length(x)])))
  rank(values, ties.method = "min")
}

#' @export
print.gpu_recorded <- function(x, ...) {
  print(unclass(cpp_peek(x)), ...)
  invisible(x)
}
