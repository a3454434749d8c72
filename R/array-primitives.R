# What the methods of gpu_array are made of. These return arrays without attributes. Besides the
# users' types there is "index": a position that counts from 0, where a negative one means none.
# Arithmetic on none gives none, and reading there gives NA.

# A row of the tables in src/array/ops/, with R's rules for types and recycling.
apply_op <- function(name, ...) {
  .Call(`_gpubase_cpp_apply`, name, list(...), NULL)
}

as_type <- function(x, type) {
  .Call(`_gpubase_cpp_coerce`, x, type, NULL)
}

bare <- function(x) {
  .Call(`_gpubase_cpp_with_attributes`, x, NULL)
}

# Doubles, unless some argument is a float and none holds doubles, or an array's device has none.
real_type <- function(x, y = NULL, z = NULL) {
  .Call(`_gpubase_cpp_real_type`, list(x, y, z))
}

as_real <- function(x) {
  as_type(x, real_type(x))
}

first_array <- function(values) {
  .Call(`_gpubase_cpp_first_array`, values)
}

has_array <- function(...) {
  !is.null(.Call(`_gpubase_cpp_first_array`, list(...)))
}

on_device <- function(x, like, type = element_type(x)) {
  if (is_gpu_array(x)) {
    return(as_type(x, type))
  }
  cpp_array(x, if (type == "double") real_type(like, 0) else type, cpp_array_device(like), NULL)
}

fetch_values <- function(x, first = 0, count = cpp_length(x)) {
  cpp_array_values(x, first, count, TRUE)
}

# Element i is the index i %/% each %% cycle. It takes no memory.
counter <- function(like, length, each = 1, cycle = 0) {
  cpp_counter(like, length, each, cycle)
}

# Each element's index along one dimension of an array, as slice.index() - 1.
axis_index <- function(like, extents, axis) {
  counter(like, prod(extents), prod(extents[seq_len(axis - 1)]), extents[[axis]])
}

# The position that the indices along `extents` name.
linear_positions <- function(indices, extents) {
  Reduce(
    function(axis, later) indices[[axis]] + later * extents[[axis]],
    seq_len(length(indices) - 1), indices[[length(indices)]], right = TRUE
  )
}

recycled_length <- function(lengths) {
  if (min(lengths) == 0) 0 else as.double(max(lengths))
}

# As rep_len().
recycled <- function(x, length, like = x) {
  if (length(x) == length) {
    return(on_device(x, like))
  }
  cpp_take(x, counter(like, length, 1, length(x)))
}

# The same for an operand, where one R number needs no copies.
recycled_operand <- function(x, length, like) {
  if (length(x) == 1 && !is_gpu_array(x)) as.vector(x) else recycled(x, length, like)
}

# Folds the middle one of three axes; see src/array/fold.h.
fold <- function(x, name, extents = c(1, cpp_length(x), 1)) {
  of_nothing <- switch(name, sum = 0, product = 1, first_greatest = -1, NaN)
  cpp_fold(x, name, extents[[1]], extents[[2]], extents[[3]], of_nothing)
}

# The position of the first greatest value, from 1, or 0 if all are missing.
first_greatest <- function(x) {
  fetch_values(fold(x, "first_greatest")) + 1
}

true_positions <- function(mask, keeps_missing = FALSE) {
  .Call(`_gpubase_cpp_true_positions`, mask, keeps_missing)
}

# Indices as R's positions among `length` elements, with NA for none.
from_one <- function(indices, length) {
  .Call(`_gpubase_cpp_from_one`, indices, length)
}

zero_where_missing <- function(x) {
  apply_op("ifelse", apply_op("is.na", x), FALSE, x)
}

is_whole <- function(x) {
  element_type(x) %in% c("integer", "logical")
}

count_present <- function(x) {
  if (anyNA(x)) length(x) - sum(is.na(x)) else length(x)
}

# A list of the `values` of each run of `run` elements, and of their `order` in it, from 1.
sorted_runs <- function(x, run = length(x), decreasing = FALSE, missing_first = FALSE,
                        with_order = FALSE) {
  cpp_sort(x, run, decreasing, missing_first, with_order)
}

# The elements at R's positions, from 1.
take_at <- function(x, positions) {
  cpp_take(x, as_type(positions, "index") - 1)
}

# As rowsum(), for a matrix and the numbers of its rows' groups, from 1 to `count`.
sums_by_group <- function(x, groups, count) {
  with_dims(cpp_fold_by_group(x, "sum", on_device(groups, x), 1, count), c(count, ncol(x)))
}

# R's default quantile of each column. NaN ranks last.
column_quantile <- function(x, probability) {
  place <- 1 + probability * (nrow(x) - 1)
  below <- cpp_select(x, nrow(x), floor(place))
  share <- place - floor(place)
  if (share == 0) below else (1 - share) * below + share * cpp_select(x, nrow(x), ceiling(place))
}

# The `count` greatest of each column, from the greatest down.
column_greatest <- function(x, count) {
  with_dims(cpp_sort_greatest(x, nrow(x), count), c(count, ncol(x)))
}

# A matrix of `rows` rows, of which each column repeats its own one of `values`.
spread_down <- function(values, rows, like) {
  extents <- c(rows, length(values))
  with_dims(cpp_take(on_device(values, like, "double"), axis_index(like, extents, 2)), extents)
}

# The values that a method was asked for are no hidden copy.
from_device <- function(x) {
  values <- cpp_array_values(x, 0, cpp_length(x), FALSE)
  dim(values) <- dim(x)
  values
}

stored_values <- function(x) {
  cpp_sparse_parts(x)$x
}
