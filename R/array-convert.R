# R values pass through.
to_host <- function(x) {
  if (!is.object(x)) {
    return(x)
  }
  values <- .Call(`_gpubase_cpp_to_host_if_plain`, x, TRUE)
  if (!is.null(values)) {
    return(values)
  }
  if (!any(oldClass(x) %in% array_classes)) {
    return(without_stray_mark(x))
  }
  values <- if (is_gpu_array(x)) {
    fetch_values(x)
  } else {
    fetch_complex(x) %||% asS4(unclass(x), FALSE, FALSE)
  }
  attributes(values) <- lapply(all_attributes(x), to_host)
  values
}

# For a call that the methods of real arrays do not cover. Missing arguments stay missing.
by_base_r <- function(.f, ...) {
  on_device <- by_complex_parts(.f, ...)
  if (!is.null(on_device)) {
    return(on_device)
  }
  frame <- environment()
  arguments <- lapply(seq_len(...length()), function(k) {
    name <- as.name(paste0("..", k))
    if (eval(call("missing", name), frame)) quote(expr = ) else call("to_host", name) # nolint
  })
  names(arguments) <- ...names()
  is_left_out <- !vapply(arguments, is.call, NA) & !(...names() %||% "") %in% c("", NA)
  withCallingHandlers(
    eval(as.call(c(quote(.f), arguments[!is_left_out])), frame),
    error = function(error) {
      if (!inherits(error, "gpubase_error")) stop_input(conditionMessage(error))
    },
    warning = function(warning) {
      if (!inherits(warning, "gpubase_warning")) {
        warn_gpubase("input", conditionMessage(warning))
        invokeRestart("muffleWarning")
      }
    }
  )
}

#' @export
as.vector.gpu_array <- function(x, mode = "any") {
  # Matrix() asks only objects that are not S4 whether they are matrices, and flattens the others.
  caller <- parent.frame(2)
  if (!is.null(caller[["i.m"]]) && isFALSE(caller[["i.m"]]) && is_matrix(x) &&
    environmentName(topenv(caller)) == "Matrix") {
    caller[["i.m"]] <- TRUE
    return(to_host(x))
  }
  values <- if (identical(mode, "any")) .Call(`_gpubase_cpp_to_host_if_plain`, x, FALSE)
  if (!is.null(values)) {
    return(values)
  }
  values <- to_host(x)
  # as.vector() would copy the values to drop their attributes.
  if (identical(mode, "any") && !is.object(values)) attributes(values) <- NULL
  as.vector(values, mode)
}

#' @export
as.matrix.gpu_array <- function(x, ...) {
  as.matrix(to_host(x), ...)
}

#' @export
as.array.gpu_array <- function(x, ...) {
  as.array(to_host(x), ...)
}

#' @export
as.data.frame.gpu_array <- function(x, row.names = NULL, optional = FALSE, ...,
                                    nm = deparse1(substitute(x))) {
  values <- to_host(x)
  # The method for arrays would name the column after our own code.
  if (length(dim(x)) == 1 && !is.object(values)) values <- c(values)
  as.data.frame(values, row.names = row.names, optional = optional, ..., nm = nm)
}

converted <- function(x, type) {
  if (is_gpu_array(x)) as_type(x, type) else by_base_r(as.vector, c(to_host(x)), type)
}

#' @export
as.double.gpu_array <- function(x, ...) {
  converted(x, "double")
}

#' @export
as.integer.gpu_array <- function(x, ...) {
  converted(x, "integer")
}

#' @export
as.logical.gpu_array <- function(x, ...) {
  converted(x, "logical")
}

#' @export
as.raw.gpu_array <- function(x) {
  if (is_numbers(x) && !isTRUE(all(x > -1 & x < 256))) {
    warn_beyond_integers(x)
    warn_gpubase("input", "out-of-range values treated as 0 in coercion to raw")
  }
  converted(x, "raw")
}

# The default methods of these would look at the class, or sort with a call for each pair.

#' @export
all.equal.gpu_array <- function(target, current, ...) {
  all.equal(to_host(target), to_host(current), ...)
}

#' @export
xtfrm.gpu_array <- function(x) {
  # The ranks that base R gives for logical values have no names, which which.max() needs.
  if (is.logical(x)) to_host(x) + 0L else xtfrm(to_host(x))
}

#' @rawNamespace S3method(stats::diffinv, gpu_array)
diffinv.gpu_array <- function(x, ...) {
  diffinv(to_host(x), ...)
}

conversion_to <- function(class) {
  eval(bquote(function(from) methods::as(to_host(from), .(class))), topenv())
}

for (class in c("array", "matrix", "vector")) {
  methods::setAs("gpu_array", class, conversion_to(class))
}
rm(class)
