# An array never changes, so an assignment is an expression for a new one: each element either stays
# or comes from its owner, the place in the selection that names it last.

#' @export
`[<-.gpu_array` <- function(x, ..., value) {
  indices <- given_indices(environment())
  value <- as_operand(value, "value")
  if (length(indices) > 1) {
    return(assign_block(x, select_on_axes(x, indices), value))
  }
  i <- if (length(indices) == 1) indices[[1]] else everything
  is_mask <- is_gpu_array(i) && i@type == "logical" && i@length == x@length
  if (is_mask && length(value) == 1) {
    return(with_attributes(apply_op("ifelse", apply_op("is_true", i), value, x), all_attributes(x)))
  }
  assign_elements(x, i, value)
}

#' @export
`[[<-.gpu_array` <- function(x, ..., value) {
  if (length(value) != 1) stop_must_be("value", "one value", value)
  indices <- lapply(single_indices(...), to_host)
  is_new <- function(i) is.character(i) || isTRUE(i > x@length)
  if (length(indices) > 1 || !is_new(indices[[1]])) {
    indices <- as_input_error(do.call(`[[`, c(list(stand_in(x)), indices)), "The index")
  }
  x[indices[[1]]] <- value
  x
}

# Unlike a selection to read, this one may reach beyond the end, and name new elements.
select_to_assign <- function(x, i) {
  if (is_gpu_array(i) || identical(i, everything) || is_matrix_index(x, i)) {
    return(select_elements(x, i))
  }
  if (is.character(i)) {
    return(select_by_names(x, i))
  }
  reach <- if (is.numeric(i)) max(0, i[is.finite(i)]) else if (is.logical(i)) length(i)
  if (is.factor(i)) reach <- max(0, as.integer(i), na.rm = TRUE)
  extent <- max(x@length, trunc(reach %||% 0))
  as_range(i, extent) %||% select_at(as_input_error(seq_len(extent)[i], "The index"))
}

# "" and NA match nothing, not even each other.
select_by_names <- function(x, i) {
  at <- match(i, names(x), incomparables = c("", NA))
  is_new <- is.na(at)
  firsts <- match(i[is_new], i[is_new], incomparables = c("", NA))
  firsts[is.na(firsts)] <- which(is.na(firsts))
  at[is_new] <- x@length + match(firsts, unique(firsts))
  c(select_at(at), list(new_names = i[is_new][unique(firsts)]))
}

assign_elements <- function(x, i, value) {
  selection <- select_to_assign(x, i)
  check_replacement(list(selection), value, function(...) warn_gpubase("input", ...))
  is_logical <- element_type(i) == "logical"
  length <- max(x@length, if (is_logical) length(i) else selection_end(selection))
  all <- all_attributes(x)
  if (length > x@length) {
    names <- stretched_names(x, length)
    if (is.character(i)) names <- c(names(x) %||% character(x@length), selection$new_names)
    all <- c(list(names = names), other_attributes(x))
    x <- stretched(x, length)
  }
  with_attributes(replace_owned(x, owners(selection, x, length), value), all)
}

assign_block <- function(x, selections, value) {
  counts <- check_replacement(selections, value, stop_input)
  extents <- dim(x)
  along <- lapply(seq_along(extents), function(axis) {
    owners(selections[[axis]], x, extents[[axis]], axis_index(x, extents, axis))
  })
  with_attributes(replace_owned(x, linear_positions(along, counts), value), all_attributes(x))
}

# Returns the selections' counts.
check_replacement <- function(selections, value, complain) {
  counts <- selection_counts(selections)
  if (length(value) > 1 && any(vapply(selections, selects_na, NA))) {
    stop_input("NAs are not allowed in subscripted assignments")
  }
  if (prod(counts) > 0 && length(value) == 0) stop_input("replacement has length zero")
  if (prod(counts) > 0 && prod(counts) %% length(value) != 0) {
    complain("number of items to replace is not a multiple of replacement length")
  }
  counts
}

# The owner of each of `places` among `extent` elements, or none.
owners <- function(selection, like, extent, places = counter(like, extent)) {
  if (is.null(selection$at)) {
    return(apply_op("if_below", places - selection$first, selection$count))
  }
  by_place <- cpp_scatter_indices(selected(selection, like), extent, !isTRUE(selection$is_distinct))
  if (length(places) == extent) by_place else cpp_take(by_place, places)
}

replace_owned <- function(x, owners, value) {
  if (length(value) != 1) value <- cpp_take(value, owners %% length(value))
  apply_op("ifelse", owners >= 0, value, x)
}
