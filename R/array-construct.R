# Making matrices and arrays under gpu_accelerate(). All return NULL for a case that they leave to
# base R.

# `rows` and `columns` are NULL where they were not given.
array_matrix <- function(data, rows, columns, by_row, labels) {
  count <- length(data)
  is_extent <- function(extent) is.null(extent) || is_one_number(extent) && extent >= 1
  rows <- to_host(rows)
  columns <- to_host(columns)
  if (count == 0 || !is_flag(by_row) || !is_extent(rows) || !is_extent(columns)) {
    return(NULL)
  }
  rows <- trunc(as.vector(rows %||% ceiling(count / trunc(as.vector(columns %||% 1)))))
  columns <- trunc(as.vector(columns %||% ceiling(count / rows)))
  if (recycles_quietly(count, rows, columns)) {
    extents <- if (by_row) c(columns, rows) else c(rows, columns)
    if (rows * columns != count) data <- recycled(data, rows * columns)
    filled <- with_dims(data, extents)
    with_any_dimnames(if (by_row) t(filled) else filled, labels)
  }
}

# Base R's matrix() warns about data of any other length.
recycles_quietly <- function(count, rows, columns) {
  fits <- function(extent) count %% extent == 0 || extent %% count == 0
  (rows * columns) %% count == 0 && fits(rows) && fits(columns)
}

array_array <- function(data, extents, labels) {
  extents <- to_host(extents)
  are_extents <- is.numeric(extents) && !is.object(extents) && isTRUE(all(extents >= 0))
  if (length(data) > 0 && length(extents) > 0 && are_extents) {
    with_any_dimnames(with_dims(recycled(bare(data), prod(trunc(extents))), extents), labels)
  }
}

with_any_dimnames <- function(x, labels) {
  if (is.null(labels)) x else `dimnames<-`(x, labels)
}

# What sapply() makes of vectors of one length, when some are device arrays.
array_simplified <- function(parts) {
  is_usual <- are_operands(parts) &&
    all(lengths(parts) == length(parts[[1]]), length(parts[[1]]) > 1)
  if (is_usual) {
    with_dims(
      cpp_concatenate(unname(parts)), c(length(parts[[1]]), length(parts)),
      list(names(parts[[1]]), names(parts))
    )
  }
}

array_complete_cases <- function(parts) {
  fits <- function(x) NROW(x) == NROW(parts[[1]]) && length(x) > 0 && length(dim(x)) <= 2
  if (are_operands(parts) && all(vapply(parts, fits, NA))) {
    like <- first_array(parts)
    lacking <- lapply(parts, function(x) {
      fold(is.na(on_device(x, like)), "greatest", c(NROW(x), length(x) / NROW(x), 1))
    })
    !Reduce(`|`, lacking)
  }
}
