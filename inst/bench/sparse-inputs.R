# The matrices of sparse.R. peers/sparse.py makes the same ones.
library(Matrix)

# From the entries of each row, in order.
from_rows <- function(lengths, indices, values, columns) {
  t(new(
    "dgCMatrix",
    p = c(0L, cumsum(as.integer(lengths))), i = as.integer(indices), x = values,
    Dim = as.integer(c(columns, length(lengths)))
  ))
}

laplacian <- function(side) {
  node <- seq_len(side^2) - 1
  has <- rbind(node >= side, node %% side > 0, TRUE, node %% side < side - 1, node < side^2 - side)
  indices <- outer(c(-side, -1, 0, 1, side), node, "+")[has]
  from_rows(colSums(has), indices, rep(c(-1, -1, 4, -1, -1), side^2)[has], side^2)
}

# Each entry is anywhere in its own stretch of the row, so none repeats.
scattered <- function(lengths, columns) {
  width <- rep(columns %/% lengths, lengths)
  indices <- (sequence(lengths) - 1) * width + floor(runif(length(width)) * width)
  from_rows(lengths, indices, rnorm(length(width)), columns)
}

# The quantiles of a Pareto distribution of index 1.5, in a scrambled order. The mean is 50.
power_law <- function(order) {
  ranks <- (seq_len(order) * 7919) %% order + 0.5
  scattered(pmin(floor(16.94 * (ranks / order)^(-1 / 1.5)), order), order)
}

list(laplacian = laplacian, power_law = power_law, scattered = scattered)
