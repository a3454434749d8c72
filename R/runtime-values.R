# Small functions of plain R values, which every layer may use.

`%||%` <- function(x, otherwise) {
  if (is.null(x)) otherwise else x
}

# The value, or NULL after an error.
or_null <- function(expr) {
  tryCatch(suppressWarnings(expr), error = function(error) NULL)
}

# Comparing with getRversion() takes longer than a small step does.
is_r_at_least <- function(major, minor) {
  100 * as.double(R.version$major) + as.double(R.version$minor) >= 100 * major + minor
}

is_matrix <- function(x) {
  length(dim(x)) == 2
}

# Shards can have more rows than an integer holds.
as_count <- function(x) {
  if (x < 2^31) as.integer(x) else x
}

# Consecutive runs of these lengths, after `first` places.
consecutive <- function(lengths, first = 0) {
  Map(function(end, length) first + end - length + seq_len(length), cumsum(lengths), lengths)
}

# Consecutive runs of 1:count.
runs_of <- function(count, size) {
  size <- max(1, floor(size))
  lapply(seq_len(ceiling(count / size)) - 1, function(k) (k * size + 1):min(count, (k + 1) * size))
}

joined <- function(parts) {
  if (length(parts) == 1) parts[[1]] else c(numeric(), unlist(parts, use.names = FALSE))
}

# NULL is for a generator that had not been used.
restore_seed <- function(seed) {
  if (is.null(seed)) {
    rm(".Random.seed", envir = globalenv())
  } else {
    assign(".Random.seed", seed, globalenv()) # nolint: object_name_linter.
  }
}
