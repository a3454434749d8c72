#' @export
c.gpu_array <- function(..., recursive = FALSE, use.names = TRUE) {
  result <- .Call(`_gpubase_cpp_combine_if_plain`, list(...))
  if (!is.null(result)) {
    return(result)
  }
  parts <- list(...)
  if (!.Call(`_gpubase_cpp_are_plain`, parts)) {
    parts <- Filter(Negate(is.null), parts)
    if (!are_operands(parts)) {
      return(by_base_r(c, ..., recursive = recursive, use.names = use.names))
    }
  }
  is_named <- !is.null(names(parts))
  for (part in parts) is_named <- is_named || !is.null(names(part))
  names <- if (use.names && is_named) {
    names(unlist(lapply(parts, function(part) `names<-`(logical(length(part)), names(part)))))
  }
  with_names(cpp_concatenate(parts), names)
}

#' @export
rep.gpu_array <- function(x, times = 1, length.out = NA, each = 1, ...) {
  result <- if (missing(length.out)) .Call(`_gpubase_cpp_repeat_if_plain`, x, times, each)
  if (is.null(result)) repeated(x, times, length.out, each) else result
}

repeated <- function(x, times, length.out, each) {
  if (!is_gpu_array(x) || length(x) == 0 || !is_numbers(times) ||
    !all(vapply(list(length.out, each), is_single, NA))) {
    return(by_base_r(rep, x, times = times, length.out = length.out, each = each))
  }
  each <- repeat_count(each, "each") %||% 1
  length <- repeat_count(length.out, "length.out")
  cycle <- cpp_length(x) * each
  positions <- if (!is.null(length) || length(times) == 1) {
    length <- length %||% (cycle * (repeat_count(times, "times") %||% stop_repeat("times")))
    if (each == 0 && length > 0) stop_repeat("each")
    counter(x, length, each, cpp_length(x))
  } else {
    if (length(times) != cycle) stop_repeat("times")
    repeated_positions(on_device(times, x, "integer")) %/% each
  }
  cpp_extract(with_names(x, names(x)), list(select_at(positions)), TRUE, TRUE)
}

# Without these two, R would call rep(), which keeps the names.

#' @method rep_len gpu_array
#' @export
rep_len.gpu_array <- function(x, length.out) { # nolint: object_name_linter.
  if (!is_one_number(length.out) || length(x) == 0) {
    return(by_base_r(rep_len, x, length.out))
  }
  rep(c(x, use.names = FALSE), length.out = length.out)
}

# Under its usual name, R CMD check would take this for a method of rep().
#' @rawNamespace S3method(rep.int, gpu_array, repeat_without_names)
repeat_without_names <- function(x, times) {
  if (length(x) == 0) by_base_r(rep.int, x, times) else rep(c(x, use.names = FALSE), times)
}

is_single <- function(x) {
  is_numbers(x) && length(x) == 1
}

stop_repeat <- function(name) {
  stop_input("invalid '", name, "' argument")
}

# NULL for NA.
repeat_count <- function(count, name) {
  count <- as.double(count[[1]])
  if (isTRUE(count < 0 || is.infinite(count))) stop_repeat(name)
  if (!is.na(count)) trunc(count)
}

# Each index marks where its run starts, and a running maximum fills the run.
repeated_positions <- function(times) {
  if (!isTRUE(all(times >= 0L))) stop_repeat("times")
  starts <- cpp_scan(as_type(times, "index"), "sum") - times
  cpp_scan(
    cpp_scatter_indices(apply_op("ifelse", times > 0L, starts, -1), sum(times), FALSE), "greatest"
  )
}

#' @export
t.gpu_array <- function(x) {
  result <- .Call(`_gpubase_cpp_transpose_if_plain`, x)
  if (!is.null(result)) {
    return(result)
  }
  if (!is_gpu_array(x)) {
    return(by_base_r(t, x))
  }
  if (length(dim(x)) > 2) stop_input("argument is not a matrix")
  extents <- if (is_matrix(x)) dim(x)[2:1] else c(1L, length(x))
  check_dims(extents)
  labels <- if (is_matrix(x)) {
    dimnames(x)[2:1]
  } else if (!is.null(dimnames(x) %||% names(x))) {
    c(list(NULL), dimnames(x) %||% list(names(x)))
  }
  all <- list(dim = extents, dimnames = labels)
  with_attributes(cpp_transpose(x, extents[[2]]), c(all, other_attributes(x)))
}

#' @export
aperm.gpu_array <- function(a, perm = NULL, ...) {
  if (!is_gpu_array(a) || ...length() > 0) {
    return(by_base_r(aperm, a, perm, ...))
  }
  extents <- dim(a)
  perm <- to_host(perm) %||% rev(seq_along(extents))
  if (is.character(perm)) perm <- match(perm, names(dimnames(a)))
  if (is.null(extents) || length(perm) != length(extents) || !setequal(perm, seq_along(extents))) {
    stop_input("`perm` must be an order of the dimensions of an array.")
  }
  along <- lapply(order(perm), axis_index, like = a, extents = extents[perm])
  shape <- list(dim = extents[perm], dimnames = dimnames(a)[perm])
  with_attributes(cpp_take(a, linear_positions(along, extents)), shape)
}

array_diag <- function(x, nrow, ncol, names, is_alone) {
  has_sides <- !missing(nrow) || !missing(ncol)
  if (is_matrix(x)) {
    if (has_sides) stop_input("'nrow' or 'ncol' cannot be specified when 'x' is a matrix")
    return(diagonal_of(x, names))
  }
  if (length(dim(x)) > 2) stop_input("'x' is an array, but not one-dimensional.")
  if (length(x) == 1 && is_alone) {
    return(diagonal_matrix(on_device(1, x, real_type(x)), trunc(x[[1]]), trunc(x[[1]])))
  }
  if (missing(nrow)) nrow <- length(x)
  if (missing(ncol)) ncol <- nrow
  # Whether the names are kept depends on the version of R.
  keeps_names <- names && !is.null(dimnames(base::diag(c(a = 1, b = 1))))
  diagonal_matrix(x, nrow, ncol, if (keeps_names && all(c(nrow, ncol) == length(x))) names(x))
}

diagonal_of <- function(x, keeps_names = FALSE) {
  count <- min(dim(x))
  labels <- lapply(if (keeps_names) dimnames(x), `[`, seq_len(count))
  names <- if (count > 0 && length(labels) > 0 && identical(labels[[1]], labels[[2]])) labels[[1]]
  with_names(cpp_take(x, counter(x, count) * (nrow(x) + 1)), names)
}

diagonal_matrix <- function(x, rows, columns, names = NULL) {
  check_count(rows, "nrow", 0)
  check_count(columns, "ncol", 0)
  extents <- c(rows, columns)
  if (length(x) == 0 && min(extents) > 0) stop_input("'x' must have positive length")
  row <- axis_index(x, extents, 1)
  zero <- if (element_type(x) == "raw") raw(1) else FALSE
  values <- apply_op(
    "ifelse", row == axis_index(x, extents, 2), cpp_take(x, row %% length(x)), zero
  )
  with_dims(values, extents, list(names, names))
}
