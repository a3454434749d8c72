# A selection is what one index picks: `count` elements, which are either neighbours from `first`
# on (from 0), or `at` some positions. Those are an R vector from 1, or indices on the device.

select_range <- function(first, count) {
  list(count = count, first = first)
}

select_at <- function(at) {
  list(count = length(at), at = at)
}

# The indices in `...` of the caller, with `everything` for an empty one.
everything <- quote(everything)

given_indices <- function(frame) {
  lapply(seq_len(eval(quote(...length()), frame)), function(k) {
    name <- as.name(paste0("..", k))
    if (eval(call("missing", name), frame)) everything else eval(name, frame)
  })
}

is_range <- function(i) {
  count <- length(i)
  is.numeric(i) && count > 0 && isTRUE(i[[count]] - i[[1]] == count - 1) && !anyNA(i) &&
    (is.integer(i) || all(i == trunc(i))) && !is.unsorted(i, strictly = TRUE)
}

# A range needs no list of positions, nor does leaving out one at either end. Otherwise NULL.
as_range <- function(i, extent) {
  if (identical(i, everything)) {
    return(select_range(0, extent))
  }
  if (!is.vector(i, "numeric")) {
    return(NULL)
  }
  if (isTRUE(i[1] < 0)) {
    return(other_end(as_range(sort(pmax(-i, 0), na.last = TRUE), extent), extent))
  }
  if (is_range(i) && i[[1]] >= 1 && i[[length(i)]] <= extent) select_range(i[[1]] - 1, length(i))
}

other_end <- function(range, extent) {
  if (!is.null(range) && range$first %in% c(0, extent - range$count)) {
    select_range(if (range$first == 0) range$count else 0, extent - range$count)
  }
}

select_on_axis <- function(i, extent, labels) {
  range <- as_range(i, extent)
  if (!is.null(range)) {
    return(range)
  }
  if (!is_gpu_array(i)) {
    positions <- `attributes<-`(
      seq_len(extent), list(dim = c(extent, 1L), dimnames = list(labels, NULL))
    )
    return(select_at(as_input_error(unname(positions[to_host(i), 1]), "The index")))
  }
  if (element_type(i) == "logical" && cpp_length(i) > extent) {
    stop_input("(subscript) logical subscript too long")
  }
  selection <- select_on_device(i, extent)
  if (selection_end(selection) > extent) stop_input("subscript out of bounds")
  selection
}

select_to_read <- function(x, indices) {
  if (length(indices) == 1) list(select_elements(x, indices[[1]])) else select_on_axes(x, indices)
}

select_on_axes <- function(x, indices) {
  extents <- dim(x)
  if (length(indices) != length(extents)) stop_input("incorrect number of dimensions")
  Map(select_on_axis, indices, extents, dimnames(x) %||% list(NULL))
}

is_matrix_index <- function(x, i) {
  is_matrix(i) && ncol(i) > 0 && ncol(i) == length(dim(x)) && (is.numeric(i) || is.character(i))
}

select_elements <- function(x, i) {
  if (!is_gpu_array(i)) {
    as_range(i, cpp_length(x)) %||%
      select_at(as_input_error(as.vector(stand_in(x)[to_host(i)]), "The index"))
  } else if (is_matrix_index(x, i)) {
    select_by_matrix(x, i)
  } else {
    select_on_device(i, cpp_length(x))
  }
}

select_on_device <- function(i, extent) {
  if (!is_numbers(i)) stop_input("invalid subscript type 'raw'")
  if (element_type(i) == "logical") {
    is_short <- length(i) > 0 && length(i) < extent
    at <- true_positions(if (is_short) recycled(i, extent) else i, keeps_missing = TRUE)
    return(c(select_at(at), is_distinct = TRUE))
  }
  extremes <- cpp_extremes(i)
  if (any(is.infinite(extremes))) {
    return(select_on_device(apply_op("ifelse", is.finite(i), i, NA), extent))
  }
  check_counts_exactly(i, extremes, extent)
  if (isTRUE(extremes[1] <= -1)) {
    if (anyNA(extremes) || extremes[[2]] >= 1) {
      stop_input("only 0's may be mixed with negative subscripts")
    }
    return(
      select_at(true_positions(cpp_scatter_indices(as_type(-i, "index") - 1, extent, FALSE) < 0))
    )
  }
  if (isTRUE(extremes[1] < 1)) i <- cpp_take(i, true_positions(is.na(i) | i >= 1))
  select_at(as_type(i, "index") - 1)
}

# Without doubles, `i + 1` is a float though the user never asked for one.
check_counts_exactly <- function(i, extremes, extent) {
  is_far <- extent >= 2^24 && any(abs(extremes) >= 2^24, na.rm = TRUE)
  if (is_far && element_type(i) == "float" && cpp_lacks_doubles(list(i))) {
    stop_input(
      "The index is in floats, which skip whole numbers from 16,777,216 on. This device has no ",
      "doubles, so keep the index an integer, as in `i + 1L`."
    )
  }
}

# Base R reads each row as far as its first NA or number under 1, which stands for the rest.
cut_short <- function(i) {
  columns <- lapply(seq_len(ncol(i)), function(axis) {
    column <- bare(i[, axis])
    apply_op("ifelse", abs(column) < 2^31, column, NA)
  })
  for (axis in seq_along(columns)[-1]) {
    last <- columns[[axis - 1]]
    columns[[axis]] <- apply_op("ifelse", last < 1, last, columns[[axis]])
  }
  with_dims(cpp_concatenate(columns), dim(i))
}

select_by_matrix <- function(x, i) {
  extremes <- cpp_extremes(i)
  if (length(i) > 0 && !isTRUE(extremes[1] >= 1 && extremes[2] < 2^31 && !anyNA(i))) {
    i <- cut_short(i)
    if (any(t(i) - 1 >= dim(x), na.rm = TRUE)) stop_input("subscript out of bounds")
  }
  if (any(i <= -1, na.rm = TRUE)) {
    stop_input("negative values are not allowed in a matrix subscript")
  }
  i <- i[!fold(apply_op("is_true", i < 1), "greatest", c(dim(i), 1)), , drop = FALSE]
  indices <- lapply(seq_len(ncol(i)), function(axis) {
    selected(select_on_axis(i[, axis], dim(x)[[axis]], NULL), x)
  })
  select_at(linear_positions(indices, dim(x)))
}

# The selection's indices on the device.
selected <- function(selection, like) {
  at <- selection$at
  if (is.null(at)) {
    return(counter(like, selection$count) + selection$first)
  }
  if (is_gpu_array(at)) at else on_device(at, like, "index") - 1
}

selection_counts <- function(selections) {
  vapply(selections, function(selection) as.double(selection$count), 0)
}

# The last position, from 1.
selection_end <- function(selection) {
  at <- selection$at
  if (is.null(at)) {
    selection$first + selection$count
  } else {
    max(0, if (is_gpu_array(at)) cpp_extremes(at) + 1 else at, na.rm = TRUE)
  }
}

selects_na <- function(selection) {
  if (is_gpu_array(selection$at)) any(selection$at < 0) else anyNA(selection$at)
}
