# apply() with a function that the device knows. NULL leaves a case to base R.

# Each takes the `slices` of an array, as slices_of() describes, and `na.rm`, and gives one value
# for each.
slice_summaries <- list(
  sum = function(slices, na.rm) {
    sums <- fold_slices(slices, "sum", as_real, if (na.rm) FALSE)
    fits <- is_whole(slices$x) && max(abs(sums), 0, na.rm = TRUE) < 2^31
    if (fits) as_type(sums, "integer") else sums
  },
  mean = function(slices, na.rm) {
    fold_slices(slices, if (na.rm) "mean_of_present" else "mean", as_real)
  },
  prod = function(slices, na.rm) fold_slices(slices, "product", as_real, if (na.rm) TRUE),
  min = function(slices, na.rm) slice_extremes(slices, "least", na.rm),
  max = function(slices, na.rm) slice_extremes(slices, "greatest", na.rm),
  any = function(slices, na.rm) slice_logic(slices, TRUE, na.rm),
  all = function(slices, na.rm) slice_logic(slices, FALSE, na.rm),
  var = function(slices, na.rm) slice_variances(slices, na.rm),
  sd = function(slices, na.rm) sqrt(slice_variances(slices, na.rm)),
  median = function(slices, na.rm) {
    counts <- slice_counts(slices)
    is_known <- counts > 0L & (na.rm | counts == slices$length)
    medians <- apply_op("ifelse", is_known, slice_quantiles(slices, counts, 0.5, 7), NA)
    if (is_whole(slices$x) && !any(is_known & counts %% 2L == 0L)) {
      as_type(medians, typeof(slices$x))
    } else {
      medians
    }
  }
)

# `x` holds `count` slices of `length`, along the middle one of its three `axes`.
slices_of <- function(x, margin) {
  extents <- dim(x)
  others <- seq_along(extents)[-margin]
  count <- prod(extents[margin])
  length <- prod(extents[others])
  is_leading <- all(margin == seq_along(margin))
  if (!is_leading && is.unsorted(c(others, margin))) x <- aperm(x, c(others, margin))
  axes <- if (is_leading) c(count, length, 1) else c(1, length, count)
  list(x = bare(x), axes = axes, count = count, length = length)
}

# The slices one after another.
slice_runs <- function(slices) {
  cpp_transpose(slices$x, slices$axes[[1]])
}

fold_slices <- function(slices, name, prepare = identity, for_missing = NULL) {
  x <- slices$x
  fold(
    prepare(if (is.null(for_missing)) x else apply_op("ifelse", is.na(x), for_missing, x)), name,
    slices$axes
  )
}

slice_counts <- function(slices) {
  fold_slices(slices, "sum", function(x) as_type(!is.na(x), "integer"))
}

slice_extremes <- function(slices, name, na.rm) {
  if (na.rm && any(slice_counts(slices) == 0L)) {
    return(NULL)
  }
  widest <- if (is_whole(slices$x)) .Machine$integer.max else Inf
  neutral <- if (name == "least") widest else -widest
  fold_slices(slices, name, if (is_whole(slices$x)) as.integer else identity, if (na.rm) neutral)
}

# `decisive` is the value of which one is enough.
slice_logic <- function(slices, decisive, na.rm) {
  if (is_whole(slices$x)) {
    has_one <- fold_slices(slices, "greatest", function(x) {
      apply_op("is_true", as.logical(x) == decisive)
    })
    otherwise <- if (na.rm) {
      !decisive
    } else {
      apply_op("ifelse", slice_counts(slices) == slices$length, !decisive, NA)
    }
    apply_op("ifelse", has_one, decisive, otherwise)
  }
}

slice_variances <- function(slices, na.rm) {
  x <- as_real(slices$x)
  axes <- slices$axes
  means <- slice_summaries$mean(slices, na.rm)
  squares <- (x - cpp_take(means, axis_index(x, axes, if (axes[[1]] > 1) 1 else 3)))^2
  if (na.rm) squares <- apply_op("ifelse", is.na(x), FALSE, squares)
  counts <- if (na.rm) slice_counts(slices) else slices$length
  apply_op("ifelse", counts > 1, fold(squares, "sum", axes) / (counts - 1), NA)
}

# The quantiles of each slice lie together.
slice_quantiles <- function(slices, counts, probs, type) {
  sorted <- sorted_runs(slice_runs(slices), slices$length)$values
  extents <- c(length(probs), slices$count)
  slice <- axis_index(sorted, extents, 2)
  probs <- recycled_operand(probs, prod(extents), sorted)
  sorted_quantiles(sorted, slice * slices$length, cpp_take(counts, slice), probs, type)
}

# Each takes the slices and the further arguments. It gives a list of the slices' `values`, one
# after another, and their `names`.
slice_functions <- list(
  range = function(slices, na.rm = FALSE) {
    ends <- lapply(c("least", "greatest"), slice_extremes, slices = slices, na.rm = na.rm)
    if (!is.null(ends[[1]])) list(values = cpp_transpose(cpp_concatenate(ends), slices$count))
  },
  which.max = function(slices) slice_winners(slices, identity),
  which.min = function(slices) slice_winners(slices, `-`),
  cumsum = function(slices) slice_scans(slices, "sum"),
  cumprod = function(slices) slice_scans(slices, "product"),
  cummin = function(slices) slice_scans(slices, "least"),
  cummax = function(slices) slice_scans(slices, "greatest"),
  sort = function(slices, decreasing = FALSE) {
    if (!anyNA(slices$x)) {
      sorted <- sorted_runs(
        slice_runs(slices), slices$length, decreasing, FALSE, !is.null(slices$names)
      )
      first <- sorted$order[seq_len(slices$length)]
      # Base R keeps the names only if every slice has the same ones.
      list(
        values = sorted$values,
        names = if (all(sorted$order == first)) slices$names[as.vector(first)]
      )
    }
  },
  order = function(slices, decreasing = FALSE) {
    list(values = sorted_runs(slice_runs(slices), slices$length, decreasing, FALSE, TRUE)$order)
  },
  rank = function(slices, ties.method = "average") {
    ties <- check_choice(ties.method, "ties.method", tie_methods)
    if (ties != "random") {
      list(values = run_ranks(slice_runs(slices), slices$length, ties, TRUE), names = slices$names)
    }
  },
  quantile = function(slices, probs = 0:4 / 4, na.rm = FALSE, names = TRUE, type = 7) {
    is_usual <- is_quantile_request(probs, type) && (type == 7 || !is_whole(slices$x))
    if (is_usual && (na.rm || !anyNA(slices$x))) {
      list(
        values = slice_quantiles(slices, slice_counts(slices), probs, type),
        names = names(quantile(0, probs, names = names))
      )
    }
  }
)

slice_winners <- function(slices, prepare) {
  winners <- fold_slices(slices, "first_greatest", prepare)
  if (all(winners >= 0)) list(values = from_one(winners, slices$length))
}

slice_scans <- function(slices, name) {
  x <- slice_runs(slices)
  scan <- function(x) cpp_scan_runs(x, name, slices$length)
  values <- if (!is_whole(x) || name == "product") {
    scan(as_real(x))
  } else if (name != "sum") {
    scan(as_type(x, "integer"))
  } else if (!anyNA(x)) {
    sums <- as_type(scan(as_type(x, "index")), "integer")
    if (!anyNA(sums)) sums
  }
  if (!is.null(values)) list(values = values, names = slices$names)
}

# Whether `f` takes all the arguments, with TRUE or FALSE for those that are flags by default. Only
# the first may be without a name.
takes_arguments <- function(f, arguments, first = NULL) {
  names <- names(arguments) %||% character(length(arguments))
  if (identical(names[1], "") && !is.null(first)) names[[1]] <- first
  defaults <- formals(f)[-1]
  all(names %in% names(defaults)) &&
    all(vapply(arguments[vapply(defaults[names], is.logical, NA)], is_flag, NA))
}

array_apply <- function(x, margin, f, arguments) {
  name <- known_function(f, c(names(slice_summaries), names(slice_functions)))
  is_classed <- is.object(to_host(margin))
  margin <- as.vector(margin)
  if (is.character(margin)) margin <- match(margin, names(dimnames(x)))
  rank <- length(dim(x))
  is_usual <- !is.null(name) && is_sortable(x) && length(x) > 0 && is.numeric(margin) &&
    length(margin) %in% seq_len(max(rank - 1, 0)) &&
    all(margin %in% seq_len(rank), !duplicated(margin), !is_classed)
  found <- if (is_usual) applied_to_slices(name, x, margin, lapply(arguments, to_host))
  if (!is.null(found$values)) shaped_by_margins(found, x, margin)
}

applied_to_slices <- function(name, x, margin, arguments) {
  is_vector <- length(dim(x)) - length(margin) == 1
  slices <- c(slices_of(x, margin), list(names = if (is_vector) dimnames(x)[-margin][[1]]))
  if (name %in% names(slice_summaries)) {
    na.rm <- only_na_rm(arguments)
    # The variance of a matrix is another thing.
    if (!is.null(na.rm) && (is_vector || name != "var")) {
      list(values = slice_summaries[[name]](slices, na.rm))
    }
  } else if (takes_arguments(slice_functions[[name]], arguments, c(quantile = "probs")[name])) {
    do.call(slice_functions[[name]], c(list(slices), arguments))
  }
}

shaped_by_margins <- function(found, x, margin) {
  extents <- dim(x)[margin]
  labels <- dimnames(x)[margin]
  each <- length(found$values) / prod(extents)
  if (each == 1) {
    return(
      if (length(margin) == 1) {
        with_names(found$values, labels[[1]])
      } else {
        with_attributes(found$values, list(dim = extents, dimnames = labels))
      }
    )
  }
  own <- dimnames(x)[-margin][1]
  first <- list(found$names)
  if (length(own) == 1 && length(found$names) == length(own[[1]])) names(first) <- names(own)
  labels <- c(first, labels %||% vector("list", length(margin)))
  has_labels <- any(lengths(labels) > 0) || !is.null(names(labels))
  with_attributes(
    found$values, list(dim = as.integer(c(each, extents)), dimnames = if (has_labels) labels)
  )
}

# Base R's own code, but for its last step, which gives the sums the class of x.
array_margin_sums <- function(x, margin) {
  seen <- list(apply = device_version("apply"), `class<-` = function(x, value) x)
  own <- as.function(c(formals(marginSums), body(marginSums)), list2env(seen, parent = baseenv()))
  own(x, margin)
}
