# Sorting values into intervals, by binary search.

# How many of the sorted `limits` are below each value, or with `counts_equal` not above it.
count_limits <- function(x, limits, counts_equal) {
  both <- in_common_type(x, limits, first_array(list(x, limits)))
  cpp_search(both[[1]], both[[2]], counts_equal)
}

is_ascending <- function(x) {
  !anyNA(x) && all(x[-1] >= x[-length(x)])
}

array_find_interval <- function(x, vec, closes_end, all_inside, is_left_open) {
  are_flags <- vapply(list(closes_end, all_inside, is_left_open), is_flag, NA)
  is_usual <- all(is_numbers(x), is_numbers(vec), length(vec) > 1, length(vec) < 2^31, are_flags) &&
    is_ascending(vec)
  if (!is_usual) {
    return(NULL)
  }
  last <- length(vec)
  found <- count_limits(x, vec, !is_left_open)
  if (all_inside) {
    return(pmin(pmax(found, 1L), last - 1L))
  }
  if (!closes_end) {
    return(found)
  }
  is_at_end <- as.logical(x == vec[[if (is_left_open) 1 else last]])
  apply_op("ifelse", is_at_end, if (is_left_open) 1L else last - 1L, found)
}

# As .bincode().
bin_codes <- function(x, breaks, right, includes_end) {
  found <- count_limits(x, breaks, !right)
  last <- length(breaks)
  if (includes_end) {
    is_at_end <- apply_op("==", x, breaks[[if (right) 1 else last]])
    found <- apply_op("ifelse", is_at_end, if (right) 1L else last - 1L, found)
  }
  apply_op("ifelse", found > 0L & found < last, found, NA)
}

# Equal intervals over `range`, of which the outer two reach a thousandth of it further.
even_breaks <- function(range, count) {
  width <- diff(range)
  if (width > 0) {
    return(replace(seq.int(range[[1]], range[[2]], length.out = count + 1), c(1, count + 1),
      range + c(-1, 1) * width / 1000))
  }
  margin <- if (range[[1]] == 0) 1e-3 else abs(range[[1]]) / 1000
  seq.int(range[[1]] - margin, range[[2]] + margin, length.out = count + 1)
}

#' @export
cut.gpu_array <- function(x, breaks, labels = NULL, include.lowest = FALSE, right = TRUE, ...) {
  breaks <- to_host(breaks)
  range <- if (is_sortable(x) && is.numeric(x)) Filter(Negate(is.na), cpp_extremes(x))
  if (length(range) == 0 || anyNA(breaks) || !is_flag(include.lowest) || !is_flag(right)) {
    return(by_base_r(cut, x, breaks, labels, include.lowest, right, ...))
  }
  # Base R checks the arguments and words the levels, which depend on the range alone.
  cut_like <- function(values) by_base_r(cut, values, breaks, labels, include.lowest, right, ...)
  model <- cut_like(range)
  limits <- if (length(breaks) == 1) even_breaks(range, trunc(breaks)) else sort(as.double(breaks))
  codes <- bin_codes(x, limits, right, include.lowest)
  if (isFALSE(labels)) {
    return(codes)
  }
  if (anyDuplicated(labels)) codes <- take_at(match(as.character(labels), levels(model)), codes)
  factor_on_device(codes, model)
}

#' @rawNamespace S3method(graphics::hist, gpu_array)
hist.gpu_array <- function(x, breaks = "Sturges", freq = NULL, probability = !freq,
                           include.lowest = TRUE, right = TRUE, fuzz = 1e-7, plot = TRUE,
                           nclass = NULL, warn.unused = TRUE, col = "lightgray", ...) {
  name <- deparse1(substitute(x))
  if (!is.numeric(x)) stop_input("'x' must be numeric")
  check_numbers(x, "x")
  x <- bare(x)
  if (!all(is.finite(x))) x <- x[is.finite(x)]
  if (length(x) == 0) stop_input("`x` has no finite values.")
  breaks <- histogram_breaks(x, to_host(if (missing(breaks)) nclass %||% breaks else breaks))
  result <- by_base_r(
    graphics::hist, range(x), breaks,
    include.lowest = include.lowest, right = right, fuzz = fuzz, plot = FALSE
  )
  widths <- diff(as.double(result$breaks))
  # A value on a break counts to the closed side, even if rounding has put it just beyond.
  unit <- if (length(widths) > 4) median(widths) else min(widths[widths > 0])
  if (length(widths) < 3) unit <- diff(range(x))
  sides <- rep(if (right) 1 else -1, length(result$breaks))
  if (include.lowest || length(breaks) == 1) sides[[if (right) 1 else length(sides)]] <- -sides[[1]]
  codes <- bin_codes(x, result$breaks + sides * fuzz * unit, right, TRUE)
  result$counts <- fetch_values(cpp_count_by_group(codes, 1, length(widths)))
  result$density <- result$counts / (length(x) * widths)
  result$xname <- name
  if (!plot) {
    return(result)
  }
  freq <- freq %||% if (missing(probability)) result$equidist else !probability
  graphics::plot(result, freq = freq, col = col, ...)
  invisible(result)
}

# The breaks, or their number.
histogram_breaks <- function(x, breaks) {
  if (is.function(breaks)) {
    return(to_host(breaks(x)))
  }
  if (!is.character(breaks)) {
    return(breaks)
  }
  switch(check_choice(tolower(breaks), "breaks", c("sturges", "freedman-diaconis", "fd", "scott")),
    sturges = grDevices::nclass.Sturges(x),
    scott = {
      width <- 3.5 * sd(x) * length(x)^(-1 / 3)
      if (width > 0) max(1, ceiling(diff(range(x)) / width)) else 1
    },
    grDevices::nclass.FD(x)
  )
}
