# rowSums() and its siblings. `name` is "sum" or "mean".
fold_margin <- function(name, keeps_rows, x, na.rm, dims, ...) {
  is_mean <- name == "mean"
  if (!is_flag(na.rm)) {
    base_name <- paste0(if (keeps_rows) "row" else "col", if (is_mean) "Means" else "Sums")
    return(by_base_r(baseenv()[[base_name]], x, na.rm, dims, ...))
  }
  check_margin_call(x, dims, ...)
  extents <- shape_of(x)[["dim"]]
  leading <- seq_len(dims)
  flat <- c(prod(extents[leading]), prod(extents[-leading]))
  result <- cpp_margin(x, is_mean, keeps_rows, as.vector(na.rm), NULL, flat)
  kept <- if (keeps_rows) leading else -leading
  labels <- dimnames(x)[kept]
  extents <- extents[kept]
  if (length(extents) > 1) with_dims(result, extents, labels) else with_names(result, labels[[1]])
}

check_margin_call <- function(x, dims, ...) {
  check_no_dots(...)
  check_numbers(x, "x")
  if (length(dim(x)) < 2) stop_input("'x' must be an array of at least two dimensions")
  check_count(dims, "dims", 1, length(dim(x)) - 1)
}

# The shape that as.matrix() gives, on the device.
as_device_matrix <- function(x, like = x, name = "x") {
  if (cpp_is_plain(x) && isS4(x) && is_matrix(x)) {
    return(x)
  }
  check_numbers(x, name)
  values <- on_device(x, like)
  if (is_dist_array(x)) {
    return(distance_matrix(x))
  }
  if (is_matrix(x)) {
    return(with_attributes(values, if (is_numbers(x)) all_attributes(x) else shape_of(x)))
  }
  with_dims(values, c(length(x), 1), list(names(x), NULL))
}

# For the functions that do not call as.matrix(), to which distances are a vector.
as_device_columns <- function(x, like = x, name = "x") {
  as_device_matrix(if (is_dist_array(x)) bare(x) else x, like, name)
}

array_max_col <- function(m, ties.method) {
  ties <- check_choice(ties.method, "ties.method", c("random", "first", "last"))
  m <- as_device_matrix(m, name = "m")
  extents <- c(dim(m), 1)
  greatest <- fold(m, "greatest", extents)
  columns <- switch(ties,
    first = fold(m, "first_greatest", extents),
    last = ncol(m) - 1 - fold(m[, rev(seq_len(ncol(m)))], "first_greatest", extents),
    random = random_greatest(as_real(m), as_real(greatest), extents)
  )
  from_one(apply_op("ifelse", !is.na(greatest), columns, -1), 0)
}

# As in base R, values within 1e-5 of the row's largest size are ties, and only ties draw numbers.
random_greatest <- function(m, greatest, extents) {
  largest <- fold(apply_op("ifelse", is.finite(m), abs(m), 0), "greatest", extents)
  is_tied <- apply_op("is_true", apply_op(">=", m, greatest - 1e-5 * largest))
  counts <- fold(as_type(is_tied, "integer"), "sum", extents)
  if (!any(counts > 1L)) {
    return(fold(m, "first_greatest", extents))
  }
  ties <- true_positions(cpp_transpose(is_tied, extents[[1]]))
  skipped <- apply_op("%%", counts * 0L + sample.int(2^31 - 1, extents[[1]], TRUE), counts)
  cpp_take(ties, cpp_scan(as_type(counts, "index"), "sum") - 1 - skipped) %% extents[[2]]
}

array_sweep <- function(x, margin, stats, f, check.margin, ...) {
  spread <- .Call(`_gpubase_cpp_spread_if_plain`, x, margin, stats)
  if (!is.null(spread)) {
    return(f(x, spread, ...))
  }
  if (!all(is_numbers(x), is_numbers(stats), length(stats) > 0, !is.object(to_host(margin)))) {
    return(by_base_r(base::sweep, x, margin, stats, f, check.margin, ...))
  }
  like <- first_array(list(x, stats))
  extents <- dim(x)
  margin <- as.vector(margin)
  if (is.character(margin)) margin <- match(margin, names(dimnames(x)))
  if (!is_one_number(sum(margin)) || !all(margin %in% seq_along(extents)) ||
    anyDuplicated(margin)) {
    stop_input("`MARGIN` must name dimensions of `x`.")
  }
  if (check.margin) check_margin(extents[margin], stats)
  fits <- isTRUE(prod(extents[margin]) %% length(stats) == 0)
  order <- c(margin, if (!fits) seq_along(extents)[-margin])
  positions <- linear_positions(
    lapply(order, axis_index, like = like, extents = extents), extents[order]
  )
  if (!fits || length(stats) != prod(extents[margin])) positions <- positions %% length(stats)
  spread <- with_dims(cpp_take(stats, positions), extents)
  f(with_attributes(on_device(x, like), all_attributes(x)), spread, ...)
}

check_margin <- function(extents, stats) {
  count <- length(stats)
  problem <- if (count > prod(extents)) {
    "STATS is longer than the extent of 'dim(x)[MARGIN]'"
  } else if (is.null(dim(stats))) {
    steps <- c(1, cumprod(extents))
    is_exact <- count == 0 ||
      (min(steps[steps >= count]) %% count == 0 && count %% max(steps[steps <= count]) == 0)
    if (!is_exact) "STATS does not recycle exactly across MARGIN"
  } else if (!identical(unname(extents[extents > 1]), unname(dim(stats)[dim(stats) > 1]))) {
    "length(STATS) or dim(STATS) do not match dim(x)[MARGIN]"
  }
  if (!is.null(problem)) warn_gpubase("input", problem)
}

#' @export
scale.gpu_array <- function(x, center = TRUE, scale = TRUE) {
  if (!is_numbers(x) || !is_numbers(center) || !is_numbers(scale)) {
    return(by_base_r(base::scale, x, center, scale))
  }
  x <- as_device_matrix(x)
  if (isTRUE(center)) center <- colMeans(x, na.rm = TRUE)
  x <- sweep_columns(x, center, `-`, "center")
  if (isTRUE(scale)) {
    freedom <- pmax(colSums(cpp_coerce(!is.na(x), real_type(x), shape_of(x))) - 1, 1)
    scale <- sqrt(colSums(x^2, na.rm = TRUE) / freedom)
  }
  x <- sweep_columns(x, scale, `/`, "scale")
  used <- Filter(Negate(isFALSE), list("scaled:center" = center, "scaled:scale" = scale))
  with_attributes(x, replace(all_attributes(x), names(used), used))
}

sweep_columns <- function(x, values, f, name) {
  if (isFALSE(values)) {
    return(x)
  }
  if (!is.numeric(values) || length(values) != ncol(x)) {
    stop_input("length of '", name, "' must equal the number of columns of 'x'")
  }
  f(x, cpp_spread_if_plain(x, 2, values) %||% cpp_take(values, axis_index(x, dim(x), 2)))
}

outer_if_plain <- function(x, y, f) {
  name <- if (is.character(f)) f else base_name_of(f, c("+", "-", "*", "/"))
  if (!is.null(name)) cpp_outer_if_plain(x, y, name, is.character(f))
}

array_outer <- function(x, y, f, ...) {
  result <- if (...length() == 0) outer_if_plain(x, y, f)
  if (!is.null(result)) {
    return(result)
  }
  if (!are_parameters(list(x, y))) {
    return(by_base_r(base::outer, x, y, f, ...))
  }
  like <- first_array(list(x, y))
  flat <- c(length(x), length(y))
  across <- cpp_take(x, axis_index(like, flat, 1))
  down <- cpp_take(y, axis_index(like, flat, 2))
  # Base R makes the default a matrix product, which is never integer.
  values <- if (identical(f, "*")) as_type(across, real_type(x, y)) * down else f(across, down, ...)
  if (length(values) != prod(flat)) stop_input("`FUN` must give one value for each pair.")
  labels <- lapply(list(x, y), function(operand) {
    rank <- length(dim(operand))
    if (rank == 0) list(names(operand)) else dimnames(operand) %||% vector("list", rank)
  })
  extents <- c(dim(x) %||% length(x), dim(y) %||% length(y))
  labels <- c(labels[[1]], labels[[2]])
  if (is_operand(values)) {
    return(with_dims(on_device(values, like), extents, labels))
  }
  `dimnames<-`(`dim<-`(to_host(values), extents), if (any(lengths(labels) > 0)) labels)
}
