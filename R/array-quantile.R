# Quantiles, by the nine definitions of Hyndman and Fan (1996).

# A quantile of `count` values is the `low`th, and a `share` of the way from it to the next. `count`
# may be a device array.
quantile_places <- function(count, probs, type) {
  rounding <- 4 * .Machine$double.eps
  if (type == 7) {
    place <- 1 + (count - 1) * probs
    return(list(low = floor(place), share = place - floor(place)))
  }
  if (type > 3) {
    a <- c(0, 1 / 2, 0, 1, 1 / 3, 3 / 8)[[type - 3]]
    place <- a + probs * (count + 1 - a - if (type == 4) 1 else a)
    low <- floor(place + rounding)
    return(list(low = low, share = (place - low) * (abs(place - low) >= rounding)))
  }
  place <- count * probs - (type == 3) / 2
  low <- floor(place * (1 + rounding * has_fuzzy_quantiles()))
  is_past <- place > low
  share <- switch(type, is_past, (1 + is_past) / 2, place != low | low %% 2 == 1)
  list(low = low, share = share + 0)
}

# From R 4.5 on, the first three types allow for rounding too, and every quantile is a double.
has_fuzzy_quantiles <- function() {
  is_r_at_least(4, 5)
}

# Equal neighbours need no arithmetic, which infinite ones would not survive.
between_neighbours <- function(below, above, share) {
  is_below <- share == 0 | below == above
  ifelse(is_below, below, ifelse(share == 1, above, (1 - share) * below + share * above))
}

is_quantile_request <- function(probs, type) {
  is.numeric(probs) && !is.object(probs) && length(probs) > 0 &&
    isTRUE(all(probs >= 0 & probs <= 1)) && is_one_number(type) && type %in% 1:9
}

# For at least one value that is present.
present_quantiles <- function(x, present, probs, type) {
  places <- quantile_places(present, probs, type)
  ranks <- pmin.int(pmax.int(c(places$low, places$low + (places$share > 0)), 1), present)
  values <- matrix(cpp_order_statistics(x, present, ranks), ncol = 2)
  list(
    values = between_neighbours(values[, 1], values[, 2], places$share),
    keeps_type = type != 7 && !has_fuzzy_quantiles() &&
      all(places$share %in% 0:1 | values[, 1] == values[, 2])
  )
}

#' @export
quantile.gpu_array <- function(x, probs = seq(0, 1, 0.25), na.rm = FALSE, names = TRUE, type = 7,
                               ...) {
  probs <- to_host(probs)
  is_usual <- is_sortable(x) && is_flag(na.rm) && is_quantile_request(probs, type)
  present <- if (is_usual && !"fuzz" %in% ...names()) count_present(x) else 0
  if (present == 0) {
    return(by_base_r(quantile, x, probs, na.rm, names, type, ...))
  }
  # Base R decides the names, and words the error about missing values.
  result <- by_base_r(quantile, c(0, if (present < length(x)) NA), probs, na.rm, names, type, ...)
  found <- present_quantiles(x, present, probs, type)
  result[] <- found$values
  if (is_whole(x) && found$keeps_type) storage.mode(result) <- element_type(x)
  result
}

#' @export
median.gpu_array <- function(x, na.rm = FALSE, ...) {
  if (!is_sortable(x) || length(x) == 0 || !is_flag(na.rm)) {
    return(by_base_r(median, x, na.rm, ...))
  }
  present <- count_present(x)
  is_unknown <- present == 0 || present < length(x) && !na.rm
  middle <- if (is_unknown) NA else cpp_order_statistics(x, present, unique((present + 1:2) %/% 2))
  if (length(middle) == 2) mean(middle) else as.vector(middle, typeof(x))
}

# The values between two order statistics are added up where they are.
trimmed_mean <- function(x, trim, na.rm) {
  present <- count_present(x)
  if (present < length(x) && !na.rm) {
    return(NA_real_)
  }
  if (present == 0 || trim >= 0.5) {
    return(if (present == 0) NaN else median(x, TRUE))
  }
  dropped <- floor(present * trim)
  kept <- present - 2 * dropped
  ends <- cpp_order_statistics(x, present, c(dropped + 1, present - dropped))
  if (ends[[1]] == ends[[2]]) {
    return(ends[[1]])
  }
  at_ends <- c(sum(x <= ends[[1]], na.rm = TRUE), sum(x >= ends[[2]], na.rm = TRUE)) - dropped
  inner <- mean(apply_op("ifelse", x > ends[[1]] & x < ends[[2]], x, NA), na.rm = TRUE)
  shares <- c(at_ends, kept - sum(at_ends)) / kept
  sum((c(ends, inner) * shares)[shares > 0])
}

# Of stretches of `sorted`, each of which has `counts` values from the index `starts` on.
sorted_quantiles <- function(sorted, starts, counts, probs, type) {
  places <- quantile_places(as_real(counts), probs, type)
  value_at <- function(rank) {
    cpp_take(as_real(sorted), starts + (as_type(pmin(pmax(rank, 1), counts), "index") - 1))
  }
  between_neighbours(value_at(places$low), value_at(places$low + 1), places$share)
}

#' @export
summary.gpu_array <- function(object, ..., digits, quantile.type = 7) {
  is_usual <- is_sortable(object) && is.numeric(object) && !is_matrix(object) &&
    is_quantile_request(0, quantile.type)
  present <- if (is_usual) count_present(object) else 0
  if (present == 0) {
    return(by_base_r(summary, object, ..., digits = digits, quantile.type = quantile.type))
  }
  values <- append(
    present_quantiles(object, present, 0:4 / 4, quantile.type)$values, mean(object, na.rm = TRUE), 3
  )
  lacking <- length(object) - present
  result <- summary(c(0, if (lacking > 0) NA))
  result[] <- c(if (missing(digits)) values else signif(values, digits), lacking[lacking > 0])
  result
}
