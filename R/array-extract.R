#' @export
`[.gpu_array` <- function(x, i, j, ..., drop = TRUE) {
  count <- nargs() - 1 - !missing(drop)
  if (count <= 1 && missing(i)) {
    return(x)
  }
  indices <- if (count <= 1) {
    list(i)
  } else {
    list(if (missing(i)) everything else i, if (missing(j)) everything else j)
  }
  if (count > 2) indices <- c(indices, given_indices(environment()))
  # Programs are full of small subsets, for which the wrapper's own call would count.
  result <- .Call(`_gpubase_cpp_extract`, x, indices, drop, FALSE)
  if (is.null(result)) {
    result <- if (is_gpu_array(x) && is_flag(drop)) {
      cpp_extract(x, select_to_read(x, indices), as.vector(drop), TRUE)
    } else {
      index_by_base_r(`[`, x, indices, drop = drop)
    }
  }
  # rank() orders an object with a call to R for each comparison, and subsets it just before.
  is_for_rank <- count == 1 && is.logical(i) &&
    environmentName(topenv(parent.frame())) == "base" && identical(sys.function(sys.parent()), rank)
  if (is_for_rank) to_host(result) else result
}

index_by_base_r <- function(.f, x, indices, ...) {
  # TRUE would be too long for an empty axis.
  extents <- if (length(indices) > 1) dim(x) else length(x)
  for (axis in base::which(vapply(indices, identical, NA, everything))) {
    indices[[axis]] <- if (isTRUE(extents[axis] == 0)) logical() else TRUE
  }
  do.call(by_base_r, c(list(.f, x), indices, list(...)), quote = TRUE)
}

array_drop <- function(x) {
  result <- .Call(`_gpubase_cpp_drop_if_plain`, x)
  if (!is.null(result)) {
    return(result)
  }
  if (!any(dim(x) == 1)) {
    return(relabelled(x))
  }
  with_attributes(x, c(cpp_dropped_shape(dim(x), dimnames(x)), other_attributes(x)))
}

#' @export
`[[.gpu_array` <- function(x, ..., exact = TRUE) {
  as_input_error(.subset2(x, ..., exact = exact), "The index")
}

#' @export
rev.gpu_array <- function(x) {
  if (!is_gpu_array(x) || length(x) == 0) {
    return(by_base_r(rev, x))
  }
  values <- cpp_reversed(x)
  if (length(dim(x)) == 1 && length(x) > 1) {
    with_dims(values, dim(x), lapply(dimnames(x), rev))
  } else if (is.null(names(x))) {
    values
  } else {
    with_names(values, rev(names(x)))
  }
}
