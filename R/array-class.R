array_types <- c("double", "float", "integer", "logical", "raw")

# An array is an R vector with one of the classes of R/array-subclasses.R, which are formal because
# operators dispatch on them.
setClass("gpu_old_array", methods::representation("VIRTUAL"))
setClass("gpu_array", contains = c("gpu_old_array", "VIRTUAL"))

either_side <- list(c("gpu_array", "ANY"), c("ANY", "gpu_array"), c("gpu_array", "gpu_array"))

#' Keep data on a device
#'
#' Copies a vector, matrix or array to a device. The result is an R vector with a class, and most
#' functions take it. Those in [gpu_array-methods] compute on the device, and so do many more
#' under [gpu_accelerate()]. [gpu_sum()], [gpu_pvar()], [gpu_gemm()] and [gpu_glm_fit()] take it
#' from there without another transfer. Other functions read a copy of its values.
#'
#' `as.vector()`, `as.matrix()` and `as.array()` give plain R values. Give `as.vector(x)` to a
#' function that tests `is.vector()`, which is `FALSE` for an array. Among those are `rle()`,
#' `embed()`, `toeplitz()`, `stack()` and `PP.test()`.
#'
#' An array is a value: an assignment changes no other array, and its memory is freed when R
#' collects it. `saveRDS()` and sending it to a cluster worker carry its values, which an R
#' without gpubase can use too. On a machine without its device it opens on the default one. An
#' array that was read is uploaded for each use, until you pass it to `gpu_array()`.
#'
#' @section Objects with a class:
#' The device's methods know plain numbers and distance matrices. An object of another class, such
#' as a time series, a table or a labelled column, keeps that class and is no `gpu_array`. Its own
#' methods compute on a copy of its values. Give `unclass(x)` to compute on the device with the bare
#' numbers. The results of `I()`, `poly()`, `bs()`, `ns()` and `loadings()` count as plain numbers.
#'
#' @param x A numeric, logical, complex or raw vector, matrix or array, or a `gpu_array` to convert
#'   or move. Its attributes are kept.
#' @param type `"double"`, `"float"`, `"integer"`, `"logical"` or `"raw"`. The default is the type
#'   of `x`. Floats have about seven digits, take half the memory, and come back as doubles. Raw
#'   values convert to and from no other type. Complex numbers have parts of doubles or floats.
#' @param device An id from [gpu_devices()]. The default is the device of the arguments that are
#'   device arrays, or else [gpu_device()].
#' @param ... For `gpu_eval()`, device arrays.
#' @return `gpu_array()` returns a vector that inherits from the S4 class `gpu_array`, and from the
#'   implicit classes of `x`, such as `"matrix"` and `"numeric"`.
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
  if (!missing(x) && is.complex(x)) {
    return(new_complex_array(x, type, device))
  }
  if (missing(x) || !any(is_gpu_array(x), is.raw(x), is_number_object(x))) check_numbers(x, "x")
  check_device(device)
  from <- element_type(x)
  type <- if (is.null(type)) from else check_choice(type, "type", array_types)
  if ((type == "raw") != (from == "raw")) {
    stop_input("`type` cannot be \"", type, "\" for ", from, " values. Convert them in R first.")
  }
  if (type == "integer" && from == "double" && !is_gpu_array(x)) {
    warn_beyond_integers(unclass(x))
  }
  cpp_array(x, type, device, kept_attributes(x))
}

kept_attributes <- function(x) {
  all <- all_attributes(x)
  classes <- all[["class"]]
  if (length(classes) > 0 && all(classes %in% wrapping_classes)) only_shape(all) else all
}

#' @rdname gpu_array
#' @export
gpu_eval <- function(...) {
  arrays <- list(...)
  if (!cpp_wait_for(arrays)) {
    real <- do.call(c, lapply(arrays, function(x) {
      if (is_complex_array(x)) complex_parts(x, x) else list(cpp_array_behind(x) %||% x)
    }))
    others <- Filter(Negate(is_on_device), real)
    if (length(others) > 0) stop_must_be("...", "device arrays", others[[1]])
    cpp_wait_for(lapply(real, function(x) if (is_gpu_sparse(x)) stored_values(x) else x))
  }
  invisible(if (length(arrays) > 0) arrays[[1]])
}

warn_beyond_integers <- function(x) {
  if (max(x, 0, na.rm = TRUE) >= 2^31 || min(x, 0, na.rm = TRUE) <= -2^31) {
    warn_gpubase("input", "NAs introduced by coercion to integer range")
  }
}

setMethod("show", "gpu_array", function(object) print.gpu_array(object))
