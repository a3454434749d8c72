skip_if_not_installed("Matrix")

every_class <- function() {
  square <- Matrix::sparseMatrix(c(1, 1, 2, 4), c(1, 3, 4, 4), x = c(2, -1, 0.5, 3))
  list(
    columns = square, rows = methods::as(square, "RsparseMatrix"),
    repeats = Matrix::spMatrix(3, 2, c(1, 3, 1, 1), c(2, 1, 2, 2), c(1, 2, 4, 8)),
    logical_repeats = Matrix::spMatrix(2, 2, c(1, 1, 2), c(2, 2, 1), c(TRUE, TRUE, NA)),
    upper = Matrix::forceSymmetric(square), lower = Matrix::t(Matrix::forceSymmetric(square)),
    triangular = Matrix::triu(square), unit = Matrix::diagN2U(Matrix::triu(square)),
    diagonal = Matrix::Diagonal(x = c(2, 0, 5)), identity = Matrix::Diagonal(3),
    logical = square > 0, pattern = methods::as(square, "nMatrix"),
    permutation = methods::as(c(2L, 3L, 1L), "pMatrix"),
    no_rows = square[0, ], no_columns = square[, 0],
    named = `dimnames<-`(square, list(from = letters[1:4], to = LETTERS[1:4])),
    half_named = Matrix::forceSymmetric(`colnames<-`(square, LETTERS[1:4]))
  )
}

test_on_devices("every kind of sparse matrix goes there and back", {
  for (x in every_class()) {
    expected <- as.matrix(x) + 0
    if (all(lengths(dimnames(expected)) == 0)) dimnames(expected) <- NULL
    for (type in c("double", "float")) {
      a <- gpu_sparse(x, type)
      expect_identical(as.matrix(a), expected)
      expect_identical(as.matrix(t(a)), t(expected))
      expect_identical(methods::as(a, "CsparseMatrix"), general(x))
      expect_identical(list(dim(a), dimnames(a)), list(dim(expected), dimnames(expected)))
    }
  }
})

test_on_devices("large matrices are transposed whole, on any number of threads", {
  tall <- with_row_lengths(rep(20, 40000), 50)
  for (x in list(tall, Matrix::rsparsematrix(7e4, 9e4, nnz = 6e5))) {
    for (threads in c(1, 3)) {
      a <- withr::with_options(list(gpubase.threads = threads), gpu_sparse(x))
      expect_identical(methods::as(t(a), "CsparseMatrix"), Matrix::t(x))
    }
  }
})

test_on_devices("a sparse matrix changes its type and its device", {
  x <- Matrix::rsparsematrix(30, 20, 0.2, rand.x = rnorm)
  rounded <- x
  rounded@x <- as_float(x@x)
  a <- gpu_sparse(gpu_sparse(x, device = "cpu"), "float", device)
  expect_identical(cpp_sparse_device(a), device)
  expect_identical(methods::as(gpu_sparse(a, "double"), "CsparseMatrix"), rounded)
  expect_identical(as.matrix(t(gpu_sparse(gpu_sparse(x), "float"))), t(as.matrix(rounded)))
  expect_identical(gpu_eval(a), a)
  for (class in c("matrix", "sparseMatrix", "dgCMatrix", "RsparseMatrix", "TsparseMatrix")) {
    expect_identical(methods::as(a, class), methods::as(rounded, class))
  }
})

test_on_devices("printing shows the shape and a corner", {
  a <- gpu_sparse(
    Matrix::sparseMatrix(1:2, 2:1, x = c(1.5, NA), dimnames = list(c("a", "b"), NULL))
  )
  expect_identical(capture.output(a), c(
    paste0("<gpu_sparse: 2 x 2 double with 2 entries on ", device, ">"),
    "  [,1] [,2]", "a    .  1.5", "b   NA    ."
  ))
  large <- capture.output(gpu_sparse(Matrix::Diagonal(1e5), "float"))
  expect_match(large[[1]], "100,000 x 100,000 float with 100,000 entries", fixed = TRUE)
  expect_identical(large[[13]], "... and 9,999,999,900 more")
  expect_output(str(list(a)), "gpu_sparse: 2 x 2")
  rownames(a) <- 1:2
  expect_identical(dimnames(a), list(c("1", "2"), NULL))
  expect_input_error(colnames(a) <- "one", "dimnames")
})

test_on_devices("a saved sparse matrix opens in an R that has not loaded Matrix", {
  x <- every_class()$named
  x[2, 1] <- NA
  file <- withr::local_tempfile()
  for (version in 2:3) {
    saveRDS(list(gpu_sparse(x), t(gpu_sparse(x, "float"))), file, version = version)
    read <- in_new_r(function(file) {
      both <- readRDS(file)
      list(
        product = as.vector(both[[1]] %*% 1:4), type = both[[2]]@type,
        had_matrix = isNamespaceLoaded("Matrix"), back = as(both[[2]], "CsparseMatrix")
      )
    }, file)
    expect_identical(read, list(
      product = as.vector(x %*% 1:4), type = "float", had_matrix = FALSE, back = Matrix::t(x)
    ))
  }
})

test_that("an invalid or damaged object is an input error", {
  x <- Matrix::sparseMatrix(c(1, 2, 3), c(1, 1, 2), x = c(1, 2, 3))
  broken <- function(x, slot, value) `attr<-`(x, slot, value)
  cases <- list(
    broken(x, "i", c(0L, 1L, 3L)), broken(x, "i", c(-1L, 1L, 2L)), broken(x, "i", c(1L, 0L, 2L)),
    broken(x, "i", c(1L, 1L, 2L)), broken(x, "i", c(0L, NA, 2L)), broken(x, "i", c(0, 1, 2)),
    broken(x, "p", c(0L, 2L, 9L)), broken(x, "p", c(0L, 5L, 3L)), broken(x, "p", c(1L, 2L, 3L)),
    broken(x, "p", 0L), broken(x, "x", 1), broken(x, "Dim", c(2L, 2L)), broken(x, "Dim", c(3L, NA)),
    broken(x, "Dimnames", list("a", NULL)),
    broken(methods::as(x, "TsparseMatrix"), "j", c(0L, 0L, 1000000L)),
    broken(methods::as(x, "RsparseMatrix"), "j", c(0L, 0L, 2L))
  )
  for (bad in cases) {
    expect_input_error(gpu_sparse(bad), "`x` is not a valid sparse matrix")
    expect_input_error(gpu_sum(bad), "`x` is not a valid sparse matrix")
    expect_error(gpu_gemm(bad, 1:2), class = "gpubase_input_error")
    expect_error(gpu_logit_fit(bad, c(0, 1, 0)), class = "gpubase_input_error")
  }
  a <- gpu_sparse(x, device = "cpu")
  expect_input_error(broken(a, "sides", c(3L, 5L)) %*% 1:5, "do not match")
  foreign <- readRDS(test_path("fixtures", "format-1.rds"))$arrays$raw@handle
  expect_input_error(broken(a, "handle", foreign) %*% 1:2, "is damaged")
  expect_input_error(
    methods::new("gpu_sparse", sides = c(1L, 1L), type = "double") %*% 1, "holds no"
  )

  bytes <- serialize(a, NULL)
  start <- grepRaw("gpubaseS", bytes, fixed = TRUE)
  changed <- function(offset, value) unserialize(replace(bytes, start + offset, as.raw(value)))
  expect_input_error(as.matrix(changed(8, 2)), "newer gpubase")
  for (offset in c(12, 16, 68, 96, 112)) {
    expect_input_error(as.matrix(changed(offset, 9)), "damaged")
  }
})

test_that("what a sparse matrix cannot do is refused by name", {
  x <- Matrix::Diagonal(x = 1:2)
  a <- gpu_sparse(x)
  expect_input_error(gpu_sparse(diag(2)), "must be a sparse matrix of the Matrix package")
  expect_input_error(gpu_sparse(x, "integer"), "`type`")
  expect_input_error(gpu_array(a), "gpu_sparse")
  calls <- expression(
    a[1, 1], exp(a), a + 1, 1 / a, a * a, a * x, a == 0, max(a), as.vector(a), cbind(a, 1), chol(a),
    a + gpu_array(1), summary(a), svd(a), !a, diag(a), norm(a), Matrix::diag(a)
  )
  for (call in calls) expect_input_error(eval(call), "is not supported for a gpu_sparse")
})

test_on_devices("scaling by a number or by rows is Matrix's", {
  shapes <- sparse_shapes()[c("empty_lines", "no_entries", "long_gaps", "banded")]
  for (x in c(shapes, every_class()["named"])) {
    a <- gpu_sparse(x)
    by <- whole_values(nrow(x))
    pairs <- list(
      list(a * 2.5, x * 2.5), list(-a, -x), list(a / 3, x / 3), list(by * a, by * x),
      list(a / gpu_array(by), x / by), list(gpu_array(2L) * a, 2 * x)
    )
    for (pair in pairs) {
      expect_equal(methods::as(pair[[1]], "CsparseMatrix"), general(pair[[2]]))
      expect_equal(methods::as(t(pair[[1]]), "CsparseMatrix"), general(Matrix::t(pair[[2]])))
    }
    expect_identical(methods::as(a, "CsparseMatrix"), x)
  }
  expect_identical(element_type(gpu_sparse(x, "float") * by), "float")
  for (call in expression(a * NA, a * c(1, Inf, 1, 1), a / 0, gpu_sparse(x, "float") * 1e300)) {
    expect_input_error(eval(call), "make it dense")
  }
  expect_input_error(a * 1:2, "one for each of its 4 rows")
})

test_on_devices("sums and means are Matrix's, with and without NA", {
  gappy <- every_class()$named
  gappy[1, 2] <- NA
  for (x in c(sparse_shapes(), gappy, every_class()[c("no_rows", "no_columns")])) {
    a <- gpu_sparse(x)
    for (na.rm in c(FALSE, TRUE)) {
      for (name in c("rowSums", "colSums", "rowMeans", "colMeans")) {
        # Matrix's means of an empty dimension are 0, where base R's are NaN.
        reference <- if (length(x) > 0) x else as.matrix(x)
        expected <- getExportedValue("Matrix", name)(reference, na.rm = na.rm)
        expect_equal(to_host(get(name)(a, na.rm = na.rm)), expected)
      }
      expect_same(gpu_sum(a, na.rm), sum(x@x, na.rm = na.rm))
      expect_same(sum(a, 1, na.rm = na.rm), gpu_sum(x, na.rm) + 1)
    }
  }
  expect_equal(mean(gpu_sparse(gappy), na.rm = TRUE), mean(as.matrix(gappy), na.rm = TRUE))
  expect_identical(gpu_sum(every_class()$upper), 4)
})

test_on_devices("a matrix takes twice its compressed bytes, or once if it is symmetric", {
  cases <- list(with_row_lengths(rep(40, 5000), 5000), laplacian(200))
  for (k in 1:2) {
    x <- cases[[k]]
    compressed <- 12 * length(x@x) + 4 * length(x@p)
    b <- gpu_eval(gpu_array(matrix(1, ncol(x), 16)))
    before <- memory_in_use(device)
    gpu_memory(device, empty = TRUE)
    a <- gpu_sparse(x)
    expect_within((memory_in_use(device) - before) / compressed, c(2.07, 1.12)[[k]], 0.07)
    product <- gpu_eval(a %*% b)
    expect_lt(gpu_memory(device)[["peak"]] - before, 2.5 * compressed + 8.5 * length(product))
    rm(a, b, product)
  }
})
