#' @export
`[.gpu_array` <- function(x, ..., drop = TRUE) {
  indices <- given_indices(environment())
  if (length(indices) == 0 || identical(indices, list(everything))) {
    return(x)
  }
  check_flag(drop, "drop")
  if (length(indices) == 1) {
    return(extract_elements(x, indices[[1]], drop))
  }
  selections <- select_on_axes(x, indices)
  extents <- selection_counts(selections)
  along <- lapply(seq_along(extents), function(axis) {
    selected(selections[[axis]], x, prod(extents), prod(extents[seq_len(axis - 1)]))
  })
  labels <- if (!is.null(dimnames(x))) {
    setNames(Map(selected_labels, selections, dimnames(x)), names(dimnames(x)))
  }
  values <- cpp_take(x, linear_positions(along, dim(x)))
  result <- with_dims(values, unname(extents))
  if (!is.null(labels)) dimnames(result) <- labels
  if (drop) array_drop(result) else result
}

extract_elements <- function(x, i, drop) {
  selection <- select_elements(x, i)
  values <- cpp_take(x, selected(selection, x))
  names <- selected_labels(selection, names(x))
  if (length(dim(x)) == 1 && (selection$count > 1 || !drop)) {
    with_dims(values, selection$count, setNames(list(names), names(dimnames(x))))
  } else {
    with_names(values, names)
  }
}

array_drop <- function(x) {
  if (!any(dim(x) == 1)) {
    return(x)
  }
  is_kept <- dim(x) != 1
  labels <- dimnames(x)
  shape <- if (sum(is_kept) > 1) {
    list(dim = dim(x)[is_kept], dimnames = if (any(lengths(labels[is_kept]) > 0)) labels[is_kept])
  } else {
    # One element keeps a name only if no other axis offers one.
    names <- if (any(is_kept)) labels[is_kept] else labels[lengths(labels) > 0]
    list(names = if (length(names) == 1) names[[1]])
  }
  with_attributes(x, c(shape, other_attributes(x)))
}

#' @export
`[[.gpu_array` <- function(x, ..., exact = TRUE) {
  indices <- lapply(single_indices(...), to_host)
  position <- as_input_error(
    do.call(`[[`, c(list(stand_in(x)), indices, exact = exact)), "The index"
  )
  fetch_values(cpp_take(x, position - 1))
}

single_indices <- function(...) {
  indices <- given_indices(environment())
  is_single <- vapply(indices, function(i) length(i) == 1 && !identical(i, everything), NA)
  if (length(indices) == 0 || !all(is_single)) stop_input("`[[` must select exactly one element.")
  indices
}

#' @importFrom utils tail
#' @export
tail.gpu_array <- function(x, ...) {
  if (length(dim(x)) > 1) utils::tail.matrix(x, ...) else NextMethod()
}

#' @export
rev.gpu_array <- function(x) {
  values <- cpp_take(x, x@length - 1 - counter(x, x@length))
  if (length(dim(x)) == 1) {
    with_dims(values, dim(x), lapply(dimnames(x), rev))
  } else {
    with_names(values, rev(names(x)))
  }
}
