for (signature in sparse_operands) setMethod("%*%", signature, function(x, y) gpu_gemm(x, y))
rm(signature)

# An iterative method's product takes the device no longer than gpu_gemm() takes over the shapes.
setMethod("%*%", c("gpu_sparse", "gpu_array"), function(x, y) {
  check_numbers(y, "b")
  extents <- x@sides
  shape <- shape_of(y)
  is_column <- length(shape) == 0 || identical(shape, list(dim = c(extents[[2]], 1L)))
  if (!is_column || cpp_length(y) != extents[[2]] || element_type(y) != x@type ||
    !is.null(x@labels[[1]])) {
    return(gpu_gemm(x, y))
  }
  cpp_sparse_multiply(x, y, 1, logical(3), NULL, list(dim = c(extents[[1]], 1L)))
})

# gpu_gemm() where a factor is sparse. Its other arguments are checked.
sparse_gemm <- function(a, b, c, alpha, beta, trans_a, trans_b, shape, type, device) {
  if (length(device) > 1) stop_input("A sparse product runs on one device, not on several.")
  is_left <- is_sparse(a)
  sparse <- if (is_left) a else b
  dense <- if (is_left) b else a
  is_resident <- is_gpu_sparse(sparse) || has_array(dense, c)
  if (!is_gpu_sparse(sparse)) {
    device <- cpp_choose_device(device, list(dense, c))
    sparse <- upload_sparse(sparse, if (is_left) "a" else "b", type, device)
    on.exit(cpp_sparse_release(sparse))
  } else if (sparse@type != type) {
    sparse <- cpp_sparse_transfer(sparse, type, NULL)
    on.exit(cpp_sparse_release(sparse))
  }
  # With the sparse factor on the right, the transposed product is computed.
  transposes <- if (is_left) c(trans_a, trans_b, FALSE) else c(!trans_b, !trans_a, TRUE)
  columns <- shape$extents[[if (is_left) 2 else 1]]
  result <- cpp_sparse_multiply(sparse, dense, columns, transposes, device, shape$attributes)
  if (!identical(alpha, 1)) result <- result * as.double(alpha)
  if (!is.null(c)) {
    result <- bare(result) + bare(on_device(c, result, type)) * as.double(beta)
    result <- cpp_coerce(result, type, shape$attributes)
  }
  if (is_resident) result else to_host(result)
}

check_factors <- function(a, b) {
  if (is_sparse(a) && is_sparse(b)) {
    stop_input(
      "Sparse times sparse is not supported. Make one factor dense with `as.matrix()`, scale rows ",
      "with `*`, or multiply the two in the Matrix package."
    )
  }
  if (!is_sparse(a)) check_numbers(a, "a")
  if (!is_sparse(b)) check_numbers(b, "b")
}

# What Matrix's own products return is no R matrix.
as_dense_operand <- function(x) {
  if (is_from_matrix(x, "denseMatrix") && !is_host_sparse(x)) as.matrix(x) else x
}

sparse_shape <- function(x, name) {
  if (!is_gpu_sparse(x) && !is_plain_compressed(x)) check_valid(x, name)
  list(dim = dim(x), dimnames = dimnames(x))
}
