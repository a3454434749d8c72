skip_if_not_installed("Matrix")

whole_matrix <- function(rows, columns) {
  matrix(whole_values(rows * columns), rows, columns)
}

test_on_devices("products on either side and transposed are Matrix's, exactly", {
  for (x in sparse_shapes()) {
    a <- gpu_sparse(x)
    for (width in c(1, 3, 11, 65)) {
      right <- whole_matrix(ncol(x), width)
      left <- whole_matrix(width, nrow(x))
      expect_as_matrix(a %*% right, x %*% right)
      expect_as_matrix(gpu_array(left) %*% a, left %*% x)
      expect_as_matrix(crossprod(a, t(left)), Matrix::crossprod(x, t(left)))
      expect_as_matrix(tcrossprod(t(right), a), Matrix::tcrossprod(t(right), x))
      expect_as_matrix(tcrossprod(a, t(right)), x %*% right)
      expect_as_matrix(crossprod(t(left), a), left %*% x)
    }
  }
})

test_on_devices("floats stay floats, and a long row does not stall", {
  for (x in sparse_shapes()[c("one_dense_row", "banded")]) {
    for (width in c(1, 5)) {
      right <- whole_matrix(ncol(x), width)
      product <- gpu_sparse(x, "float") %*% gpu_array(right, "float")
      expect_identical(element_type(product), "float")
      expect_as_matrix(product, x %*% right)
    }
  }
  expect_identical(element_type(gpu_sparse(x, "float") %*% right), "double")
  long <- Matrix::sparseMatrix(rep(1, 2e5), 1:2e5, x = 0.1)
  expect_relative(as.vector(rowSums(gpu_sparse(long, "float"))), 2e4, 2e-6)
})

test_on_devices("the matrices that ship with Matrix multiply as they do there", {
  for (name in c("KNex", "USCounties", "CAex")) {
    x <- from_matrix_package(name)
    right <- matrix(rnorm(ncol(x) * 3), ncol(x))
    expect_as_matrix(gpu_sparse(x) %*% right, x %*% right, 1e-14)
    left <- rnorm(nrow(x))
    expect_as_matrix(left %*% gpu_sparse(x), left %*% x, 1e-14)
  }
})

test_on_devices("random row lengths give Matrix's product, and the same bits every time", {
  for (turn in 1:25) {
    lengths <- rnbinom(sample(300, 1), size = runif(1, 0.1, 3), mu = 3^runif(1, 0, 5))
    x <- with_row_lengths(pmin(lengths, 2500), 2500)
    right <- matrix(rnorm(2500 * sample(c(1, 3, 11), 1)), 2500)
    product <- gpu_sparse(x) %*% right
    expect_as_matrix(product, x %*% right, 1e-13)
    expect_as_matrix(tcrossprod(gpu_sparse(x), t(right)), x %*% right, 1e-13)
    again <- withr::with_options(list(gpubase.threads = 3), gpu_sparse(x) %*% right)
    expect_identical(as.matrix(again), as.matrix(product))
  }
})

test_on_devices("NA and Inf meet only the stored entries", {
  x <- Matrix::sparseMatrix(c(1, 2, 3, 4), c(1, 2, 3, 1), x = c(NA, 0, 2, 1), dims = c(5, 4))
  right <- c(1, Inf, Inf, NA)
  expect_same(as.vector(gpu_sparse(x) %*% right), c(NA, NaN, Inf, 1, 0))
  expect_same(as.vector(gpu_sparse(x) %*% cbind(right, 1)), c(NA, NaN, Inf, 1, 0, NA, 0, 2, 1, 0))
  expect_same(as.vector(gpu_sparse(x) %*% right), as.vector(x %*% right))
})

test_on_devices("vectors, dimnames and empty dimensions are treated as %*% treats them", {
  dense <- matrix(c(1, 0, 2, 0, 0, 3), 2, dimnames = list(a = c("p", "q"), b = c("x", "y", "z")))
  a <- gpu_sparse(general(dense))
  named <- matrix(1:6, 3, dimnames = list(NULL, k = c("u", "v")))
  expect_as_matrix(a %*% named, dense %*% named)
  expect_as_matrix(a %*% c(TRUE, FALSE, TRUE), dense %*% c(1, 0, 1))
  expect_as_matrix(1:2 %*% a, 1:2 %*% dense)
  expect_as_matrix(crossprod(a, 1:2), crossprod(dense, 1:2))
  expect_as_matrix(crossprod(1:2, a), crossprod(1:2, dense))
  expect_as_matrix(a %*% Matrix::Matrix(named + 0), dense %*% named)
  v <- c(1, 2, 4)
  for (vector in list(v, setNames(v, 1:3), matrix(v), cbind(v))) {
    expect_as_matrix(a %*% gpu_array(vector), dense %*% vector)
    expect_as_matrix(`dimnames<-`(a, NULL) %*% gpu_array(vector), unname(dense) %*% vector)
  }
  column <- dense[, 1, drop = FALSE]
  expect_as_matrix(gpu_sparse(general(column)) %*% 1:3, column %*% 1:3)
  expect_as_matrix(a %*% named[, 0], dense %*% named[, 0])
  none <- gpu_sparse(general(matrix(0, 2, 0)))
  expect_as_matrix(none %*% matrix(0, 0, 3), matrix(0, 2, 3))
  expect_as_matrix(t(none) %*% diag(2), matrix(0, 0, 2))
  expect_input_error(a %*% 1:2, "non-conformable")
  expect_input_error(a %*% letters[1:3], "`b` must be numeric")
})

test_on_devices("gpu_gemm() scales and adds, and gives R values for R values", {
  x <- sparse_shapes()$empty_lines
  b <- whole_matrix(4, 7)
  addend <- whole_matrix(6, 4)
  expected <- 2 * as.matrix(Matrix::t(b %*% x)) - 3 * addend
  dimnames(expected) <- NULL
  expect_as_matrix(gpu_gemm(gpu_sparse(x), b, addend, 2, -3, TRUE, TRUE), expected)
  before <- memory_in_use(device)
  expect_identical(gpu_gemm(x, b, addend, 2, -3, TRUE, TRUE), expected)
  expect_identical(gpu_gemm(b, x, t(addend), 2L, -3, type = "float"), t(expected))
  expect_identical(memory_in_use(device), before)
  expect_input_error(gpu_gemm(b, x, device = c("cpu", device)), "one device")
})

test_on_devices("operands on another device are refused", devices = driver_devices(), {
  a <- gpu_sparse(Matrix::Diagonal(2))
  elsewhere <- gpu_array(1:2, device = "cpu")
  calls <- expression(
    a %*% elsewhere, a * elsewhere, solve(a, elsewhere), gpu_gemm(a, 1:2, device = "cpu")
  )
  for (call in calls) expect_input_error(eval(call), "Move it with")
})

test_that("sparse times sparse is refused by name", {
  x <- Matrix::rsparsematrix(3, 3, 0.5)
  a <- gpu_sparse(x)
  calls <- expression(
    a %*% a, a %*% x, x %*% a, Matrix::Diagonal(3) %*% a, crossprod(a), tcrossprod(a),
    crossprod(a, x), tcrossprod(x, a), gpu_gemm(x, x), Matrix::crossprod(a), Matrix::crossprod(x, a)
  )
  for (call in calls) {
    expect_silent(error <- tryCatch(eval(call), gpubase_input_error = conditionMessage))
    expect_match(error, "Sparse times sparse is not supported")
  }
})

test_that("the methods work with Matrix attached before or after gpubase", {
  work <- function(is_later) {
    if (!is_later) detach("package:gpubase")
    library(Matrix)
    library(gpubase)
    a <- gpu_sparse(Diagonal(x = c(2, 4)))
    results <- list(
      t(a) %*% 1:2, crossprod(a, 1:2), tcrossprod(t(1:2), a), rowSums(a), colSums(a * 1:2),
      solve(a, c(4, 32), tol = 1e-8), solve(a, gpu_array(c(4, 32))), a %*% Matrix(1:2)
    )
    lapply(results, as.vector)
  }
  expected <- replace(rep(list(c(2, 8)), 8), 4, list(c(2, 4)))
  expect_equal(in_new_r(work, TRUE), expected)
  expect_equal(in_new_r(work, FALSE), expected)
})
