array_types <- c("double", "float", "integer", "logical", "raw")

# Saved arrays hold these slots; see docs/saved-objects.md.
setClass("gpu_array", slots = c(
  handle = "externalptr", id = "character", type = "character", length = "numeric",
  attributes = "list"
))

#' Keep data on a device
#'
#' Copies a vector, matrix or array to a device. [gpu_sum()], [gpu_pvar()], [gpu_gemm()] and
#' [gpu_logit_fit()] take it from there without another transfer, which for a large input is most of
#' their time. `as.vector()`, `as.matrix()` and `as.array()` bring the values back.
#'
#' An array is a value: nothing changes it, and its memory is freed when R collects it. `saveRDS()`
#' and sending it to a cluster worker carry its values. On a machine without its device it opens on
#' the default one.
#'
#' @param x A numeric, logical or raw vector, matrix or array, or a `gpu_array` to convert or move.
#'   Of its attributes, `dim`, `dimnames` and `names` are kept.
#' @param type `"double"`, `"float"`, `"integer"`, `"logical"` or `"raw"`. The default is the type
#'   of `x`. Floats have about seven digits, take half the memory, and come back as doubles. Raw
#'   values convert to and from no other type.
#' @param device An id from [gpu_devices()]. The default is the device of the arguments that are
#'   device arrays, or else [gpu_device()].
#' @param ... For `gpu_eval()`, device arrays.
#' @return `gpu_array()` returns an S4 object of class `gpu_array`, which has `length()`, `dim()`,
#'   `dimnames()` and `names()`.
#'
#'   A call that returns a device array may return before the device has finished it. `gpu_eval()`
#'   waits, which matters only for timing. It returns its first argument invisibly.
#' @aliases gpu_array-class show,gpu_array-method
#' @export
#' @exportClass gpu_array
#' @examples
#' x <- gpu_array(matrix(rnorm(600), 200, 3))
#' gpu_sum(x)
#' product <- gpu_gemm(x, x, trans_a = TRUE)
#' gpu_eval(product)
#' as.matrix(product)
gpu_array <- function(x, type = NULL, device = NULL) {
  if (missing(x) || !(is.raw(x) || is_gpu_array(x))) check_numbers(x, "x")
  check_device(device)
  from <- element_type(x)
  type <- if (is.null(type)) from else check_choice(type, "type", array_types)
  if ((type == "raw") != (from == "raw")) {
    stop_input("`type` cannot be \"", type, "\" for ", from, " values. Convert them in R first.")
  }
  if (type == "integer" && from == "double" && !is_gpu_array(x)) warn_beyond_integers(x)
  cpp_array(x, type, device, shape_of(x))
}

#' @rdname gpu_array
#' @export
gpu_eval <- function(...) {
  arrays <- list(...)
  for (x in arrays) {
    if (!is_gpu_array(x)) stop_must_be("...", "device arrays", x)
    cpp_array_wait(x)
  }
  invisible(if (length(arrays) > 0) arrays[[1]])
}

# inherits() would add a microsecond to every call.
is_gpu_array <- function(x) {
  isS4(x) && oldClass(x)[[1]] == "gpu_array"
}

element_type <- function(x) {
  if (is_gpu_array(x)) x@type else typeof(x)
}

shape_of <- function(x) {
  if (is_gpu_array(x)) {
    return(x@attributes)
  }
  all <- as.list(attributes(x))
  all[intersect(c("dim", "dimnames", "names"), names(all))]
}

warn_beyond_integers <- function(x) {
  if (max(0, x, na.rm = TRUE) >= 2^31 || min(0, x, na.rm = TRUE) <= -2^31) {
    warn_gpubase("input", "NAs introduced by coercion to integer range")
  }
}

# R values pass through.
to_host <- function(x) {
  if (!is_gpu_array(x)) {
    return(x)
  }
  values <- cpp_array_values(x, 0, x@length)
  attributes(values) <- x@attributes
  values
}

#' @export
as.vector.gpu_array <- function(x, mode = "any") {
  as.vector(cpp_array_values(x, 0, x@length), mode)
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
length.gpu_array <- function(x) {
  if (x@length <= .Machine$integer.max) as.integer(x@length) else x@length
}

#' @export
dim.gpu_array <- function(x) {
  x@attributes[["dim"]]
}

#' @export
dimnames.gpu_array <- function(x) {
  x@attributes[["dimnames"]]
}

#' @export
names.gpu_array <- function(x) {
  if (length(dim(x)) == 1) dimnames(x)[[1]] else x@attributes[["names"]]
}

#' @export
print.gpu_array <- function(x, ...) {
  shape <- paste(whole_number(dim(x) %||% length(x)), collapse = " x ")
  cat("<gpu_array: ", shape, " ", x@type, " on ", cpp_array_device(x), ">\n", sep = "")
  most_shown <- 100
  if (length(x) <= most_shown) {
    print(to_host(x), ...)
  } else {
    print(cpp_array_values(x, 0, 10), ...)
    cat("... and", whole_number(length(x) - 10), "more\n")
  }
  invisible(x)
}

setMethod("show", "gpu_array", function(object) print.gpu_array(object))
