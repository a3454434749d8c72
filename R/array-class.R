array_types <- c("double", "float", "integer", "logical", "raw")

# Saved arrays hold these slots; see docs/saved-objects.md.
setClass("gpu_array", slots = c(
  handle = "externalptr", id = "character", type = "character", length = "numeric",
  attributes = "list"
))

either_side <- list(c("gpu_array", "ANY"), c("ANY", "gpu_array"), c("gpu_array", "gpu_array"))

#' Keep data on a device
#'
#' Copies a vector, matrix or array to a device, where it behaves like R's own: see
#' [gpu_array-methods]. [gpu_sum()], [gpu_pvar()], [gpu_gemm()] and [gpu_logit_fit()] take it from
#' there without another transfer. `as.vector()`, `as.matrix()` and `as.array()` bring the values
#' back.
#'
#' An array is a value: nothing changes it, and its memory is freed when R collects it. `saveRDS()`
#' and sending it to a cluster worker carry its values. On a machine without its device it opens on
#' the default one.
#'
#' @param x A numeric, logical or raw vector, matrix or array, or a `gpu_array` to convert or move.
#'   Its attributes are kept, but of an object with a class only `dim`, `dimnames` and `names`.
#' @param type `"double"`, `"float"`, `"integer"`, `"logical"` or `"raw"`. The default is the type
#'   of `x`. Floats have about seven digits, take half the memory, and come back as doubles. Raw
#'   values convert to and from no other type.
#' @param device An id from [gpu_devices()]. The default is the device of the arguments that are
#'   device arrays, or else [gpu_device()].
#' @param ... For `gpu_eval()`, device arrays.
#' @return `gpu_array()` returns an S4 object of class `gpu_array`.
#'
#'   Element-wise arithmetic stays pending until its values are needed, and other calls may return
#'   before the device has finished. `gpu_eval()` computes its arguments and waits. Use it for
#'   timing, and on a pending array that several results will read. It returns its first argument
#'   invisibly.
#' @aliases gpu_array-class show,gpu_array-method
#' @export
#' @exportClass gpu_array
#' @examples
#' x <- gpu_array(matrix(rnorm(600), 200, 3))
#' sum(exp(-x^2 / 2))
#' product <- gpu_eval(crossprod(x))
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
  with_attributes(cpp_array(x, type, device), all_attributes(x))
}

#' @rdname gpu_array
#' @export
gpu_eval <- function(...) {
  arrays <- list(...)
  if (!cpp_wait_for(arrays)) {
    others <- Filter(Negate(is_on_device), arrays)
    if (length(others) > 0) stop_must_be("...", "device arrays", others[[1]])
    cpp_wait_for(lapply(arrays, function(x) if (is_gpu_sparse(x)) stored_values(x) else x))
  }
  invisible(if (length(arrays) > 0) arrays[[1]])
}

# inherits() would add a microsecond to every call.
is_gpu_array <- function(x) {
  isS4(x) && any(oldClass(x) == "gpu_array")
}

is_on_device <- function(x) {
  is_gpu_array(x) || is_gpu_sparse(x)
}

element_type <- function(x) {
  if (is_on_device(x)) x@type else if (typeof(x) == "S4") "double" else typeof(x)
}

warn_beyond_integers <- function(x) {
  if (max(x, 0, na.rm = TRUE) >= 2^31 || min(x, 0, na.rm = TRUE) <= -2^31) {
    warn_gpubase("input", "NAs introduced by coercion to integer range")
  }
}

stop_unsupported <- function(what) {
  stop_input(
    what, " is not supported for a gpu_array. Bring the values back to R with `as.array()` first."
  )
}

setMethod("show", "gpu_array", function(object) print.gpu_array(object))
