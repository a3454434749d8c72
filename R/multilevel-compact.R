# A normal model's likelihood depends on the rows only through their cross-products. Among rows with
# the same levels, a rotation leaves one for each column of the group terms. All the others then
# have no group terms, and a rotation leaves one of those for each column of the model.

# The host holds several copies of so many elements.
most_compacted_elements <- 5e7

# A model with far fewer rows and the same sums of squares, or NULL.
compact_model <- function(data) {
  model <- data$model
  codes <- model$likelihood$codes
  is_linear <- identical(codes[1:2], least_squares$codes[1:2])
  if (!is_linear || as.double(data$rows) * length(data$names) > most_compacted_elements) {
    return(NULL)
  }
  cells <- Reduce(function(cells, group) {
    keys <- (cells - 1) * length(group$levels) + group$codes
    match(keys, unique(keys))
  }, model$groups, 1)
  z <- do.call(cbind, lapply(model$groups, `[[`, "z"))
  distinct <- sum(!duplicated(asplit(z, 2)))
  if (2 * (max(cells) * distinct + length(data$names)) > data$rows) {
    return(NULL)
  }
  x <- host_matrix(with_intercept(model$x, data$added_intercept, data$names))
  y <- row_element(model, NULL, "y") - row_element(model, NULL, "offset")
  weights <- row_element(model, NULL, "prior.weights")
  rows <- unname(cbind(z, x, y)) * sqrt(weights)
  rows[weights == 0, ] <- 0
  rotated <- rotated_rows(rows, cells, ncol(z))
  firsts <- match(rotated$cells, cells)
  fewer <- matrix_model(
    rotated$rows[, ncol(z) + seq_len(ncol(x)), drop = FALSE], rotated$rows[, ncol(rows)], FALSE,
    NULL,
    NULL, model$likelihood
  )
  columns <- consecutive(group_widths(model$groups))
  fewer$groups <- Map(model$groups, columns, f = function(group, at) {
    replace(group, c("codes", "z"), list(group$codes[firsts], rotated$rows[, at, drop = FALSE]))
  })
  fewer
}

# Gram and Schmidt's method in each cell, for the first `count` columns. Gives the new `rows` and
# their `cells`.
rotated_rows <- function(rows, cells, count) {
  squares <- rowsum(rows[, seq_len(count)]^2, cells)
  parts <- list()
  for (k in seq_len(count)) {
    left <- c(rowsum(rows[, k]^2, cells))
    is_kept <- left > 1e-24 * squares[, k]
    if (!any(is_kept)) next
    direction <- rows[, k] * ifelse(is_kept, 1 / sqrt(left), 0)[cells]
    along <- unname(rowsum(rows * direction, cells))
    rows <- rows - along[cells, , drop = FALSE] * direction
    parts <- c(parts, list(list(rows = along[is_kept, , drop = FALSE], cells = which(is_kept))))
  }
  factor <- qr(rows[, -seq_len(count), drop = FALSE], LAPACK = TRUE)
  rest <- qr.R(factor)[, order(factor$pivot), drop = FALSE]
  rest <- cbind(matrix(0, nrow(rest), count), rest)
  list(
    rows = do.call(rbind, c(lapply(parts, `[[`, "rows"), list(rest))),
    cells = c(unlist(lapply(parts, `[[`, "cells")), rep(1L, nrow(rest)))
  )
}
