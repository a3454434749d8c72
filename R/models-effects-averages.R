# Weighted averages over the rows, within the cells that `by` makes. The cells are a list of their
# `count`, their `labels` as a data frame, the rows' `codes` and `weights` if those differ, and
# the `totals` of the weights.

# The averages of all settings are held at once, in 1 GB at most.
most_averages <- 2^27

new_cells <- function(columns, weights, rows) {
  if (length(columns) == 0) {
    return(list(count = 1, weights = weights, totals = sum(weights %||% rows)))
  }
  weights <- weights %||% rep(1, rows)
  codes <- combined_codes(lapply(columns, function(x) {
    values <- read_values(x, "in `by`")
    replace(values$codes, is.na(values$codes), length(values$keys) + 1L)
  }))
  codes <- match(codes, sort(unique(codes[weights > 0])))
  first <- match(seq_len(max(codes, na.rm = TRUE)), codes)
  codes[is.na(codes)] <- 1L
  list(
    count = length(first), labels = list2DF(lapply(columns, function(x) unname(x[first]))),
    codes = codes, weights = weights, totals = as.vector(rowsum(weights, codes))
  )
}

setting_counts <- function(changes) {
  vapply(changes, function(change) change$settings %||% 1, 0)
}

check_effect_count <- function(plan, width) {
  count <- sum(setting_counts(plan$changes)) * plan$cells$count
  if (count * width > most_averages) {
    stop_input(
      "There are too many effects: ", whole_number(count), " averages with ", whole_number(width),
      " numbers each. Ask for fewer `variables`, cells of `by`, or draws."
    )
  }
}

# For each change, a matrix with `width` columns and a row for each cell within each setting.
# `averager(block)` gives a function of a change, a setting and its pieces, whose result is the
# block's weighted sums, with a row for each of the cells that the block has.
average_changes <- function(plan, estimate, width, averager) {
  check_effect_count(plan, width)
  cells <- plan$cells
  changes <- plan$changes
  if (isTRUE(plan$model$has_ones)) estimate$added_intercept <- FALSE
  counts <- setting_counts(changes)
  averages <- lapply(counts * cells$count, matrix, data = 0, ncol = width)
  each_block_freed(plan$model, estimate, function(block) {
    add_cells(block, cells)
    sums_of <- averager(block)
    for (k in seq_along(changes)) {
      for (setting in seq_len(counts[[k]])) {
        change <- changes[[k]]
        rows <- block$rows
        pieces <- if (is.null(change$slope)) change$at(setting, rows) else change$slope(rows)
        at <- (setting - 1) * cells$count + block$cells
        averages[[k]][at, ] <<- averages[[k]][at, ] + sums_of(change, setting, pieces)
      }
    }
  })
  lapply(averages, `/`, cells$totals)
}

# Gives the block the `cells` that it has, and its rows' `places` among those, and
# their weights as `shares`.
add_cells <- function(block, cells) {
  codes <- cells$codes[block$rows]
  block$cells <- if (is.null(codes)) 1 else unique(codes)
  block$places <- if (length(block$cells) > 1) match(codes, block$cells)
  block$shares <- block$part_of(cells$weights) %||%
    gpu_eval(recycled(cpp_array(1, "double", block$device, NULL), length(block$rows)))
  block$is_weighted <- !is.null(cells$weights)
  block$has_idle_rows <- block$is_weighted && min(block$shares) == 0
}

# A row without weight may have any values.
without_idle_rows <- function(block, values) {
  if (!block$has_idle_rows) {
    return(values)
  }
  with_attributes(apply_op("ifelse", block$shares > 0, values, 0), shape_of(values))
}

# For each cell and each column of `x`, the sum of `x` times `values` and the rows' shares. `x` is a
# device array, or a sparse matrix in R.
cell_sums <- function(block, x, values = NULL) {
  shares <- values %||% block$shares
  if (block$is_weighted && !is.null(values)) {
    shares <- without_idle_rows(block, values * block$shares)
  }
  if (is_host_sparse(x)) {
    places <- block$places %||% rep(1L, nrow(x))
    by_cell <- Matrix::sparseMatrix(places, seq_along(places), x = from_device(shares))
    return(unname(as.matrix(by_cell %*% x)))
  }
  if (is.null(block$places) && !is_matrix(x)) {
    return(cbind(sum(if (block$is_weighted) x * shares else x)))
  }
  x <- with_dims(x, c(NROW(x), NCOL(x)))
  if (is.null(block$places)) {
    return(t(from_device(gpu_gemm(x, with_dims(shares, c(nrow(x), 1)), trans_a = TRUE))))
  }
  from_device(sums_by_group(x * shares, block$places, length(block$cells)))
}

# A piece's design on the block's device.
piece_matrix <- function(block, x) {
  if (is_design(x)) {
    cpp_design_rows(x, 0, nrow(x), block$device, list(dim = dim(x)))
  } else {
    gpu_sparse(x, "double", block$device)
  }
}

# The rows of the first setting, as often as there are others.
first_settings <- function(averages, cells) {
  averages[rep_len(seq_len(cells$count), nrow(averages) - cells$count), , drop = FALSE]
}

later_settings <- function(averages, cells) {
  averages[-seq_len(cells$count), , drop = FALSE]
}
