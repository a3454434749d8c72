# R values pass through.
to_host <- function(x) {
  if (!is_gpu_array(x)) {
    return(x)
  }
  values <- fetch_values(x)
  attributes(values) <- lapply(all_attributes(x), to_host)
  values
}

# R's own functions convert their arguments as a matter of course. That would copy an array to the
# host unasked, or hand a device array to compiled code that expects numbers.
refuse_implicit <- function(generic, frame, refuse = stop_unsupported) {
  own_packages <- c(
    "base", "stats", "utils", "graphics", "grDevices", "methods", "splines", "Matrix"
  )
  if (!environmentName(topenv(frame)) %in% own_packages) {
    return(invisible())
  }
  # As in lapply(arrays, as.matrix).
  given <- mget(c("FUN", "f"), frame, ifnotfound = list(NULL))
  names <- vapply(given, function(f) if (isS4(f)) f@generic[[1]] else "", "")
  if (generic %in% names || any(vapply(given, identical, NA, baseenv()[[generic]]))) {
    return(invisible())
  }
  depth <- Position(function(other) identical(other, frame), sys.frames())
  caller <- if (!is.na(depth)) sys.call(depth)[[1]]
  refuse(
    if (is.language(caller)) paste0("`", deparse1(caller), "()` from R itself") else "This function"
  )
}

#' @export
as.vector.gpu_array <- function(x, mode = "any") {
  # The parent frame is that of as.vector() itself.
  refuse_implicit("as.vector", parent.frame(2))
  as.vector(fetch_values(x), mode)
}

#' @export
as.matrix.gpu_array <- function(x, ...) {
  refuse_implicit("as.matrix", parent.frame())
  as.matrix(to_host(x), ...)
}

#' @export
as.array.gpu_array <- function(x, ...) {
  refuse_implicit("as.array", parent.frame())
  as.array(to_host(x), ...)
}

#' @export
as.double.gpu_array <- function(x, ...) {
  refuse_implicit("as.double", parent.frame())
  as_type(x, "double")
}

#' @export
as.integer.gpu_array <- function(x, ...) {
  refuse_implicit("as.integer", parent.frame())
  as_type(x, "integer")
}

#' @export
as.logical.gpu_array <- function(x, ...) {
  refuse_implicit("as.logical", parent.frame())
  as_type(x, "logical")
}

#' @export
as.raw.gpu_array <- function(x) {
  if (x@type != "raw" && !isTRUE(all(x > -1 & x < 256))) {
    warn_beyond_integers(x)
    warn_gpubase("input", "out-of-range values treated as 0 in coercion to raw")
  }
  as_type(x, "raw")
}

# Without a method, these would fail obscurely or describe the S4 object.
refused_generics <- c(
  "$", "$<-", "Complex", "all.equal", "anyDuplicated", "as.character", "as.complex",
  "as.data.frame", "as.dist", "as.list", "as.table", "cut", "diffinv", "duplicated", "format",
  "is.unsorted", "isSymmetric", "labels", "median", "na.exclude", "na.fail", "na.omit", "nchar",
  "plot", "qr", "quantile", "rowsum", "seq", "sort", "split", "subset", "summary", "t.test",
  "unique", "xtfrm"
)

refuse_other_generics <- function() {
  refuse <- function(...) stop_unsupported(paste0("`", .Generic, "()`"))
  for (generic in refused_generics) add_method(generic, refuse)
  add_method("hist", refuse, "graphics")
}
