#' Random numbers on a device
#'
#' Uniform and normal numbers from the generator Philox4x32-10. Each call takes its seed from R's
#' own generator, so `set.seed()` makes it repeatable. The values are not those of `runif()` and
#' `rnorm()`.
#'
#' The result takes no memory until it is needed. It is part of a fused expression like any pending
#' array, so `mean(rowSums(gpu_runif(c(n, d))^2) < 1)` never stores a large `n` by `d` matrix, and
#' it has the same values each time that it is read.
#'
#' Uniforms have the same bits on every device. They lie strictly between 0 and 1, in 2^52 equal
#' steps, or 2^23 for floats. Normals come from Box and Muller's method, and can differ between
#' devices in the last digits. They reach 8.5 standard deviations, or 6.7 for floats. Your own
#' kernels can call the same generator: see [gpu_kernel()].
#'
#' Scaling rounds, so a float between 100 and 101 can be either end.
#'
#' @param dim The length of a vector, or the dimensions of a matrix or array.
#' @param min,max,mean,sd Finite numbers or device arrays, which are recycled to the result's
#'   length.
#' @param type `"double"` or `"float"`.
#' @inheritParams gpu_array
#' @return A [gpu_array()].
#' @references Salmon, Moraes, Dror and Shaw (2011). Parallel random numbers: as easy as 1, 2, 3.
#'   *Proceedings of SC11*.
#' @export
#' @example inst/examples/ball.R
gpu_runif <- function(dim, min = 0, max = 1, type = "double", device = NULL) {
  if (missing(min) && missing(max)) {
    return(draw("runif", dim, type, device))
  }
  check_parameters(list(min = min, max = max))
  values <- draw("runif", dim, type, device, list(min, max))
  min <- as_parameter(min, values)
  width <- as_parameter(max, values) - min
  if (any(width < 0)) stop_input("`min` must not be above `max`.")
  scaled_draws(values, min, width)
}

#' @rdname gpu_runif
#' @export
gpu_rnorm <- function(dim, mean = 0, sd = 1, type = "double", device = NULL) {
  if (missing(mean) && missing(sd)) {
    return(draw("rnorm", dim, type, device))
  }
  check_parameters(list(mean = mean, sd = sd))
  if (any(sd < 0)) stop_input("`sd` must not be negative.")
  values <- draw("rnorm", dim, type, device, list(mean, sd))
  scaled_draws(values, as_parameter(mean, values), as_parameter(sd, values))
}

is_shape <- function(dim) {
  is.numeric(dim) && !is.object(dim) && length(dim) > 0 && !anyNA(dim) &&
    all(dim >= 0 & dim == floor(dim) & (dim < 2^31 | length(dim) == 1)) && isTRUE(prod(dim) <= 2^52)
}

draw <- function(name, dim, type, device, parameters = list()) {
  if (missing(dim)) stop_input("`dim` is missing.")
  if (isS4(dim)) dim <- to_host(dim)
  if (!is_shape(dim)) stop_must_be("dim", "a length or dimensions, with at most 2^52 elements", dim)
  if (!identical(type, "double")) type <- check_choice(type, "type", c("double", "float"))
  check_device(device)
  shape <- if (length(dim) > 1) list(dim = as.integer(dim))
  cpp_random(paste0(name, "_", type), prod(dim), parameters, device, shape)
}

check_parameters <- function(parameters) {
  for (name in names(parameters)) {
    x <- parameters[[name]]
    check_numbers(x, name)
    if (length(x) == 0 || !all(is.finite(x))) stop_must_be(name, "finite numbers", x)
  }
}

# One R number, or an array like `values`.
as_parameter <- function(x, values) {
  x <- recycled_operand(x, cpp_length(values), values)
  if (is_gpu_array(x)) as_type(x, element_type(values)) else as.double(x)
}

scaled_draws <- function(values, shift, scale) {
  largest <- if (element_type(values) == "float") 2^128 - 2^104 else .Machine$double.xmax
  if (any(abs(shift) > largest) || any(scale > largest)) {
    stop_input("The parameters are too large for the type \"", element_type(values), "\".")
  }
  with_attributes(apply_op("+", apply_op("*", values, scale), shift), all_attributes(values))
}
