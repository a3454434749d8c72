# Saved sparse matrices hold these slots; see docs/saved-objects.md.
setClass(
  "gpu_sparse",
  slots = c(
    handle = "externalptr", id = "character", type = "character", sides = "integer",
    entries = "numeric", labels = "list"
  ),
  prototype = list(labels = list(NULL, NULL))
)

#' Keep a sparse matrix on a device
#'
#' Copies a sparse matrix of the Matrix package to a device. Like a [gpu_array()] it is a value that
#' nothing changes, and `saveRDS()` carries it. `as(x, "CsparseMatrix")` brings it back as a
#' `dgCMatrix`, and `as.matrix()` as a dense one.
#'
#' The device holds the entries by rows and by columns, so it needs twice the memory of a
#' `dgCMatrix`, or once that for a symmetric one. A matrix has at most 2^31 - 1 entries, counting
#' both triangles.
#'
#' @section What works:
#' * `%*%`, `crossprod()`, `tcrossprod()` and [gpu_gemm()], with a dense vector or matrix on either
#'   side. The product is a dense `gpu_array`. As in Matrix, an `NA` in the dense factor meets only
#'   the stored entries. Two sparse factors are an error.
#' * `x * s`, `s * x`, `x / s` and `-x`, where `s` is one number or one for each row. It must leave
#'   0 as 0. For columns, use `t(t(x) * s)`.
#' * `t()`, which copies nothing, `dim()` and `dimnames()`.
#' * `rowSums()`, `colSums()`, `rowMeans()`, `colMeans()`, `sum()` and [gpu_sum()].
#' * [solve()][solve.gpu_sparse], and [gpu_glm_fit()] or [gpu_logit_fit()] with it as `x`.
#'
#' @param x Any sparse matrix of the Matrix package, or a `gpu_sparse` to convert or move. Logical
#'   and pattern matrices become 0 and 1.
#' @param type `"double"` or `"float"`. The default is doubles, or the type of a `gpu_sparse`.
#' @param device An id from [gpu_devices()]. The default is that of a `gpu_sparse`, or else
#'   [gpu_device()].
#' @return An S4 object of class `gpu_sparse`.
#' @aliases gpu_sparse-class show,gpu_sparse-method
#' @evalRd sparse_aliases()
#' @export
#' @exportClass gpu_sparse
#' @examplesIf requireNamespace("Matrix", quietly = TRUE)
#' a <- gpu_sparse(Matrix::sparseMatrix(c(1, 3, 3), c(1, 1, 2), x = c(2, 5, 7)))
#' a
#' a %*% c(1, 10)
#' colSums(a * c(1, 1, -1))
gpu_sparse <- function(x, type = NULL, device = NULL) {
  if (missing(x)) stop_input("`x` is missing.")
  check_device(device)
  if (!is.null(type)) type <- check_choice(type, "type", array_types[1:2])
  if (is_gpu_sparse(x)) {
    return(with_labels(cpp_sparse_transfer(x, type %||% x@type, device), x@labels))
  }
  if (!is_host_sparse(x)) {
    stop_input(
      "`x` must be a sparse matrix of the Matrix package, not ", describe_value(x),
      ". Make one with `Matrix::Matrix(x, sparse = TRUE)`, or use `gpu_array()`."
    )
  }
  upload_sparse(x, "x", type %||% "double", device)
}

is_from_matrix <- function(x, class) {
  isS4(x) && !is_on_device(x) && methods::is(x, class)
}

# From Matrix 1.5-4 on, a diagonal matrix may be no sparseMatrix.
is_host_sparse <- function(x) {
  is_from_matrix(x, "sparseMatrix") || is_from_matrix(x, "diagonalMatrix")
}

# Arrays leave first, since this is on the way of their shortest calls.
is_sparse <- function(x) {
  isS4(x) && !is_gpu_array(x) && (is_gpu_sparse(x) || is_host_sparse(x))
}

require_matrix <- function() {
  if (!requireNamespace("Matrix", quietly = TRUE)) {
    stop_input("This needs the Matrix package. Run `install.packages(\"Matrix\")`.")
  }
}

# Matrix's conversions trust their input, so they come after its own check.
as_compressed_columns <- function(x, name) {
  require_matrix()
  if (!is_plain_compressed(x)) {
    check_valid(x, name)
    for (class in c("CsparseMatrix", "generalMatrix", "dMatrix")) {
      x <- as_input_error(methods::as(x, class), paste0("`", name, "` cannot be converted"))
    }
  }
  x
}

check_valid <- function(x, name) {
  as_input_error(methods::validObject(x), paste0("`", name, "` is not a valid sparse matrix"))
}

# The core checks the indices of such a one, faster than Matrix does.
is_plain_compressed <- function(x) {
  slots <- attributes(x)[c("Dim", "p", "i", "x", "Dimnames")]
  identical(class(x)[[1]], "dgCMatrix") &&
    identical(unname(vapply(slots, typeof, "")), c(rep("integer", 3), "double", "list")) &&
    length(x@Dim) == 2 && length(x@Dimnames) == 2 &&
    isTRUE(all(x@Dim >= 0, lengths(x@Dimnames) == 0 | lengths(x@Dimnames) == x@Dim))
}

upload_sparse <- function(x, name, type, device) {
  x <- as_compressed_columns(x, name)
  uploaded <- cpp_sparse(x@Dim, x@p, x@i, x@x, type, device)
  if (is.null(uploaded)) {
    check_valid(x, name)
    stop_input("`", name, "` is not a valid sparse matrix: its slots do not fit together.")
  }
  with_labels(uploaded, dimnames(x))
}

with_labels <- function(x, labels) {
  x@labels <- labels %||% list(NULL, NULL)
  x
}
