#' Sum of a vector
#'
#' Gives `sum(as.double(x))`. The rounding error of every addition is carried along, so the result
#' is as accurate as base R's, and one device gives the same bits on every run.
#'
#' @param x A numeric or logical vector, matrix or array of any length, or a [gpu_array()].
#' @param na.rm Whether to leave out `NA` and `NaN`.
#' @inheritParams gpu_array
#' @return One double, also for integers and floats.
#' @export
#' @examples
#' gpu_sum(c(1e16, 1, -1e16))
#' gpu_sum(airquality$Ozone, na.rm = TRUE)
gpu_sum <- function(x, na.rm = FALSE, device = NULL) {
  if (missing(x) || !is.null(x)) check_numbers(x, "x")
  check_flag(na.rm, "na.rm")
  check_device(device)
  cpp_sum(x %||% integer(), na.rm, device)
}
