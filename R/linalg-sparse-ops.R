# Scaling and sums of a gpu_sparse.

sparse_operands <- list(
  c("gpu_sparse", "ANY"), c("ANY", "gpu_sparse"), c("gpu_sparse", "gpu_sparse"),
  c("gpu_sparse", "gpu_array"), c("gpu_array", "gpu_sparse")
)

# Loading the package reads a copy of this code for each method, so it is one call.
sparse_operator <- function(name) {
  force(name)
  function(e1, e2) operate_on_sparse(name, e1, e2)
}

operate_on_sparse <- function(name, e1, e2) {
  if (missing(e2)) {
    return(if (name == "-") scale_rows(e1, "*", -1) else e1)
  }
  if (is_sparse(e1) && is_sparse(e2) || !name %in% c("*", if (is_gpu_sparse(e1)) "/")) {
    stop_unsupported_sparse(paste0("This use of `", name, "`"))
  }
  if (is_gpu_sparse(e1)) scale_rows(e1, name, e2) else scale_rows(e2, name, e1)
}

for (name in binary_operators) {
  for (signature in sparse_operands) setMethod(name, signature, sparse_operator(name))
}
rm(name, signature)

# For the help page.
sparse_aliases <- function() {
  conversions <- paste0("\\alias{coerce,gpu_sparse,", c(sparse_classes, "matrix"), "-method}")
  c(operator_aliases(sparse_operands), conversions)
}

scale_rows <- function(x, name, by) {
  by <- as_dense_operand(by)
  if (!is_numbers(by) || !length(by) %in% c(1, nrow(x)) || NCOL(by) != 1) {
    stop_input(
      "A gpu_sparse is scaled by one number, or by one for each of its ", whole_number(nrow(x)),
      " rows, not by ", describe_value(by), "."
    )
  }
  if (length(by) == 1) by <- as.vector(to_host(by))
  rounded <- on_device(by, stored_values(x), x@type)
  if (anyNA(if (name == "*") 0 * rounded else 0 / rounded)) {
    stop_input(
      "`", name, "` with ", if (name == "*") "an infinite" else "a zero", " or missing number ",
      "would turn the zeros of a gpu_sparse into NaN or NA, and so make it dense."
    )
  }
  with_labels(cpp_sparse_combine(x, name, if (length(by) == 1) by else rounded), x@labels)
}

# rowSums() and its siblings. `name` is "sum" or "mean".
sparse_margin <- function(name, keeps_rows, x, na.rm, dims, ...) {
  check_no_dots(...)
  check_flag(na.rm, "na.rm")
  check_count(dims, "dims", 1, 1)
  count <- dim(x)[[if (keeps_rows) 2 else 1]]
  ones <- recycled(on_device(1, stored_values(x), x@type), count)
  add_up <- function(x) cpp_sparse_multiply(x, ones, 1, c(!keeps_rows, FALSE, FALSE), NULL, NULL)
  has_gaps <- na.rm && anyNA(stored_values(x))
  result <- add_up(if (has_gaps) cpp_sparse_replace_missing(x, FALSE) else x)
  if (name == "mean") {
    gaps <- if (has_gaps) add_up(cpp_sparse_replace_missing(x, TRUE)) else 0L
    result <- result / (count - gaps)
  }
  with_names(result, x@labels[[if (keeps_rows) 1 else 2]])
}

#' @export
Summary.gpu_sparse <- function(..., na.rm = FALSE) {
  if (.Generic != "sum") stop_unsupported_sparse(paste0("`", .Generic, "()`"))
  sum(vapply(list(...), gpu_sum, 0, na.rm = na.rm))
}

#' @export
mean.gpu_sparse <- function(x, na.rm = FALSE, ...) {
  check_no_dots(...)
  gpu_sum(x, na.rm) / (length(x) - if (na.rm) sum(is.na(stored_values(x))) else 0)
}

#' @export
anyNA.gpu_sparse <- function(x, recursive = FALSE) {
  anyNA(stored_values(x))
}

# The values that gpu_sum() adds.
sparse_sample <- function(x, name) {
  if (is_gpu_sparse(x)) {
    return(stored_values(x))
  }
  check_valid(x, name)
  x <- as_compressed_columns(x, name)
  count <- x@p[[length(x@p)]]
  if (length(x@x) > count) x@x[seq_len(count)] else x@x
}

# The masks take both kinds of matrix.

device_margin <- function(name, keeps_rows, x, na.rm, dims, ...) {
  result <- if (...length() == 0) {
    .Call(`_gpubase_cpp_margin`, x, name == "mean", keeps_rows, na.rm, dims, NULL)
  }
  if (!is.null(result)) {
    return(result)
  }
  (if (is_gpu_sparse(x)) sparse_margin else fold_margin)(name, keeps_rows, x, na.rm, dims, ...)
}

device_diag <- function(x, ...) {
  if (is_gpu_sparse(x)) stop_unsupported_sparse("`diag()`")
  array_diag(x, ...)
}
