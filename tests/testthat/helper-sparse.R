general <- function(x) {
  methods::as(methods::as(methods::as(x, "CsparseMatrix"), "generalMatrix"), "dMatrix")
}

# Small whole numbers, so that every product is exact, also in float.
whole_values <- function(count) {
  sample(c(-3:-1, 1:3), count, TRUE) + 0
}

with_row_lengths <- function(lengths, columns) {
  Matrix::sparseMatrix(
    rep(seq_along(lengths), lengths), as.integer(unlist(lapply(lengths, sample.int, n = columns))),
    x = whole_values(sum(lengths)), dims = c(length(lengths), columns)
  )
}

laplacian <- function(side) {
  line <- Matrix::bandSparse(side, k = -1:1, diagonals = lapply(c(-1, 2, -1), rep, side))
  unit <- Matrix::Diagonal(side)
  general(Matrix::kronecker(line, unit) + Matrix::kronecker(unit, line))
}

from_matrix_package <- function(name) {
  found <- new.env()
  utils::data(list = name, package = "Matrix", envir = found)
  if (name == "KNex") found$KNex$mm else found[[name]]
}

# Rows around the lengths at which the kernels change their ways: 16, 32, 48 and a tile.
sparse_shapes <- function() {
  list(
    empty_lines = Matrix::sparseMatrix(c(2, 2, 5), c(1, 4, 4), x = 1:3, dims = c(7, 6)),
    no_entries = Matrix::sparseMatrix(integer(), integer(), x = numeric(), dims = c(3000, 4)),
    one_element = Matrix::sparseMatrix(1, 1, x = 3),
    stored_zeros = Matrix::sparseMatrix(c(1, 2, 3), c(2, 2, 1), x = c(0, 2, 0)),
    one_dense_row = with_row_lengths(c(rep(2, 700), 9000, rep(c(0, 3), 700)), 9000),
    tile_edges = with_row_lengths(c(1024, 0, 1023, 1, 2048, 2049, 0, 0, 49, 975, 48, 1025), 2100),
    run_edges = with_row_lengths(rep(c(15:17, 31:33, 47:49, 0), 20), 300),
    power_law = with_row_lengths(pmin(floor(runif(1500)^-1.2), 3000), 3000),
    scattered = with_row_lengths(rep(c(60, 200), 300), 800),
    long_gaps = with_row_lengths(c(numeric(2500), 1500, numeric(2500), 5, numeric(1100)), 1500),
    banded = laplacian(40)
  )
}

expect_as_matrix <- function(actual, expected, tolerance = NULL) {
  expected <- as.matrix(expected)
  if (all(lengths(dimnames(expected)) == 0)) dimnames(expected) <- NULL
  testthat::expect_s4_class(actual, "gpu_array")
  testthat::expect_equal(as.matrix(actual), expected, tolerance = tolerance %||% 0)
}

sparse_design <- function(rows, columns, each) {
  x <- with_row_lengths(rep(each, rows), columns)
  x@x <- rnorm(length(x@x))
  colnames(x) <- paste0("v", seq_len(columns))
  list(x = x, y = rbinom(rows, 1, plogis(0.3 + as.vector(x %*% rnorm(columns, sd = 0.3)))))
}
