#' Sum of a vector
#'
#' Gives `sum(as.double(x))`. The rounding error of every addition is carried along, so the result
#' is as accurate as base R's, and one device gives the same bits on every run.
#'
#' @param x A numeric or logical vector, matrix or array of any length, a [gpu_array()], or
#'   [gpu_shards()] of those. Or a [gpu_sparse()], or a sparse matrix of the Matrix package.
#' @param na.rm Whether to leave out `NA` and `NaN`.
#' @param device One or more ids from [gpu_devices()]. Several share the work on values from R's
#'   memory: see [gpubase-large-data]. The default is the device of the arguments that are device
#'   arrays, or else [gpu_device()].
#' @return One double, also for integers and floats.
#' @export
#' @examples
#' gpu_sum(c(1e16, 1, -1e16))
#' gpu_sum(airquality$Ozone, na.rm = TRUE)
gpu_sum <- function(x, na.rm = FALSE, device = NULL) {
  if (!missing(x) && isS4(x) && is_sparse(x)) x <- sparse_sample(x, "x")
  sample <- if (missing(x) || !is.null(x)) as_sample(x, "x", device) else integer()
  check_flag(na.rm, "na.rm")
  check_devices(device)
  cpp_sum(sample, na.rm, device)
}
