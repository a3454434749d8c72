# Sorting and ranking. The functions that are no methods serve gpu_accelerate(), and return NULL for
# a case that they leave to base R.

# An array of numbers that integers can count, and that stands for no other class.
is_sortable <- function(x) {
  is_gpu_array(x) && is_numbers(x) && length(x) < 2^31 && !is_dist_array(x)
}

is_flag_or_na <- function(x) {
  is.logical(x) && length(x) == 1
}

#' @export
sort.gpu_array <- function(x, decreasing = FALSE, na.last = NA, ...) {
  # All that is asked of a partial sort holds for a whole one.
  is_usual <- all((...names() %||% character(...length())) %in% c("partial", "method")) &&
    length(dim(x)) != 1
  if (!all(is_sortable(x), is_flag(decreasing), is_flag_or_na(na.last), is_usual)) {
    return(by_base_r(sort, x, decreasing, na.last = na.last, ...))
  }
  has_names <- !is.null(names(x)) && !"partial" %in% ...names()
  sorted <- sorted_runs(x, length(x), decreasing, isFALSE(na.last), has_names)
  values <- sorted$values
  if (has_names) {
    values <- with_attributes(values, shape_of(stand_in(x)[fetch_values(sorted$order)]))
  }
  drops <- is.na(na.last) && length(x) > 0 && is.na(fetch_values(values, length(x) - 1, 1))
  if (drops) values[seq_len(count_present(x))] else values
}

# A factor's codes, which may still be on the device.
codes_of <- function(x, like) {
  cpp_array_behind(x) %||% on_device(as.integer(x), like)
}

# The first array among the values, or behind a factor among them.
first_resident <- function(values) {
  for (x in values) {
    found <- if (is.factor(x)) {
      cpp_array_behind(x)
    } else if (is_gpu_array(x)) {
      x
    }
    if (!is.null(found)) {
      return(found)
    }
  }
  NULL
}

array_order <- function(keys, na.last, decreasing, method) {
  like <- first_resident(keys)
  is_key <- vapply(keys, function(x) is.factor(x) || is_numbers(x), NA)
  is_usual <- !is.null(like) && all(is_key, lengths(keys) == length(like), length(like) < 2^31) &&
    is_flag_or_na(na.last) && are_directions(decreasing, method)
  if (!is_usual) {
    return(NULL)
  }
  keys <- lapply(keys, function(x) {
    if (is.factor(x)) codes_of(x, like) else bare(on_device(x, like))
  })
  places <- order_by_keys(keys, rep_len(decreasing, length(keys)), isFALSE(na.last))
  if (is.na(na.last)) places[take_at(!Reduce(`|`, lapply(keys, is.na)), places)] else places
}

# Base R's shell sort takes one direction for all the keys.
are_directions <- function(decreasing, method) {
  is_shell <- check_choice(method, "method", c("auto", "shell", "radix")) == "shell"
  is_flag(decreasing) ||
    is.logical(decreasing) && length(decreasing) > 1 && !anyNA(decreasing) && !is_shell
}

# Stable sorts from the last key to the first.
order_by_keys <- function(keys, decreasing = logical(length(keys)), missing_first = FALSE) {
  places <- NULL
  for (k in rev(seq_along(keys))) {
    key <- if (is.null(places)) keys[[k]] else take_at(keys[[k]], places)
    step <- sorted_runs(key, length(key), decreasing[[k]], missing_first, TRUE)$order
    places <- if (is.null(places)) step else gpu_eval(take_at(places, step))
  }
  places
}

tie_methods <- c("average", "first", "last", "random", "max", "min")

array_rank <- function(x, na.last, ties.method) {
  if (!is_sortable(x) || !(is_flag_or_na(na.last) || identical(na.last, "keep"))) {
    return(NULL)
  }
  ties <- check_choice(ties.method, "ties.method", tie_methods)
  x <- with_names(x, names(x))
  if (is.na(na.last)) x <- x[!is.na(x)]
  if (length(x) == 0) {
    return(NULL)
  }
  ranks <- if (ties == "random") {
    random_ranks(x, na.last)
  } else {
    run_ranks(x, length(x), ties, na.last)
  }
  with_names(ranks, names(x))
}

# Base R draws one number for each value that is present.
random_ranks <- function(x, na.last) {
  draws <- recycled(on_device(0, x), length(x))
  draws[!is.na(x)] <- runif(count_present(x))
  places <- order_by_keys(list(x, draws), missing_first = isFALSE(na.last))
  unsorted(counter(x, length(x)) + 1, as_type(places, "index") - 1, "integer", x, na.last)
}

# Missing values are not tied with each other.
run_ranks <- function(x, run, ties, na.last) {
  count <- length(x)
  sorted <- sorted_runs(x, run, FALSE, isFALSE(na.last), TRUE)
  at <- counter(x, count)
  within <- counter(x, count, 1, run)
  # The index at which each sorted value's ties start, when walking through `values`.
  tie_starts <- function(values) {
    is_tied <- apply_op("is_true", values == cpp_take(values, at - 1)) & within > 0
    cpp_scan(as_type(apply_op("ifelse", is_tied, 0, at), "integer"), "greatest")
  }
  run_start <- counter(x, count, run) * run
  least <- function() as_type(tie_starts(sorted$values), "index") - run_start + 1
  greatest <- function() count - as_type(rev(tie_starts(rev(sorted$values))), "index") - run_start
  ranks <- switch(ties,
    first = within + 1,
    min = least(),
    max = greatest(),
    last = least() + greatest() - within - 1,
    average = as_type(least() + greatest(), "double") / 2
  )
  positions <- run_start + sorted$order - 1
  unsorted(ranks, positions, if (ties == "average") "double" else "integer", x, na.last)
}

# Puts the ranks of sorted values back at those values' `positions` in x.
unsorted <- function(ranks, positions, type, x, na.last) {
  ranks <- cpp_take(as_type(ranks, type), cpp_scatter_indices(positions, length(x), FALSE))
  if (identical(na.last, "keep")) apply_op("ifelse", is.na(x), NA, ranks) else ranks
}
