#' Pooled variance of two or more samples
#'
#' Gives the variance within samples, \eqn{\sum (n_i - 1) s_i^2 / \sum (n_i - 1)}, as the two-sample
#' t test and the analysis of variance use it. It reads the data once, stays accurate under a large
#' offset, and gives the same bits on every run on one device.
#'
#' @param x,y,... The samples: numeric or logical vectors, [gpu_array()]s or [gpu_shards()]. A
#'   matrix is one sample. Those in `...` take no names, so that a misspelt argument is not taken
#'   for one.
#' @inheritParams gpu_sum
#' @return One double. It is `NA` if a value is missing and `na.rm` is `FALSE`, or if no sample has
#'   two values.
#' @export
#' @examples
#' gpu_pvar(sleep$extra[1:10], sleep$extra[11:20])
#' do.call(gpu_pvar, unname(split(chickwts$weight, chickwts$feed)))
gpu_pvar <- function(x, y, ..., na.rm = FALSE, device = NULL) {
  if (...length() > 0 && any(nzchar(...names(), keepNA = TRUE), na.rm = TRUE)) check_no_dots(...)
  x <- as_sample(x, "x", device)
  if (missing(y)) stop_input("`y` is missing: a pooled variance needs two or more samples.")
  samples <- list(x, as_sample(y, "y", device))
  for (i in seq_len(...length())) samples[[i + 2]] <- as_sample(...elt(i), paste0("..", i), device)
  check_flag(na.rm, "na.rm")
  check_devices(device)
  cpp_pvar(samples, na.rm, device)
}
