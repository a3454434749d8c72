# The core writes to places that are known to be distinct. Any other assignment is an expression
# for a new array: each element either stays or comes from its owner, the place in the selection
# that names it last.

#' @export
`[<-.gpu_array` <- function(x, i, j, ..., value) {
  count <- nargs() - 2
  indices <- list(if (missing(i)) everything else i)
  if (count > 1) indices[2] <- list(if (missing(j)) everything else j)
  if (count > 2) indices <- c(indices, given_indices(environment()))
  result <- .Call(`_gpubase_cpp_assign`, x, indices, value, FALSE)
  if (!is.null(result)) {
    return(result)
  }
  # Base R makes a vector of an array of one dimension that is assigned to by name.
  if (!is_gpu_array(x) || !is_operand(value) || length(dim(x)) == 1 && is.character(indices[[1]])) {
    return(index_by_base_r(`[<-`, x, indices, value = value))
  }
  value <- value %||% logical()
  if (count > 1) {
    assign_block(x, select_on_axes(x, indices), value)
  } else {
    assign_at(x, indices[[1]], value)
  }
}

#' @export
`[[<-.gpu_array` <- function(x, ..., value) {
  indices <- lapply(given_indices(environment()), to_host)
  is_single <- vapply(indices, function(i) length(i) == 1 && !identical(i, everything), NA)
  if (length(indices) == 0 || !all(is_single)) stop_input("`[[` must select exactly one element.")
  if (!is_gpu_array(x) || !is_operand(value)) {
    return(index_by_base_r(`[[<-`, x, indices, value = value))
  }
  if (length(value) != 1) stop_must_be("value", "one value", value)
  is_new <- function(i) {
    if (is.character(i)) !i %in% setdiff(names(x), c("", NA)) else isTRUE(i > length(x) && i < Inf)
  }
  if (length(indices) > 1 || !is_new(indices[[1]])) {
    indices <- as_input_error(do.call(`[[`, c(list(stand_in(x)), indices)), "The index")
  }
  x[as.vector(indices[[1]], if (is.factor(indices[[1]])) "integer" else "any")] <- value
  x
}

assign_at <- function(x, i, value) {
  # Base R then does not look at the index.
  if (length(x) == 0 && length(value) == 0 && typeof(x) == typeof(value)) {
    return(x)
  }
  is_mask <- is_gpu_array(i) && element_type(i) == "logical" && cpp_length(i) == cpp_length(x)
  if (is_mask && length(value) == 1) {
    with_attributes(apply_op("ifelse", apply_op("is_true", i), value, x), all_attributes(x))
  } else {
    assign_elements(x, i, value)
  }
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
  extent <- max(cpp_length(x), trunc(reach %||% 0))
  as_range(i, extent) %||% select_at(as_input_error(seq_len(extent)[i], "The index"))
}

# "" and NA match nothing, not even each other.
select_by_names <- function(x, i) {
  at <- match(i, names(x), incomparables = c("", NA))
  is_new <- is.na(at)
  firsts <- match(i[is_new], i[is_new], incomparables = c("", NA))
  firsts[is.na(firsts)] <- which(is.na(firsts))
  at[is_new] <- cpp_length(x) + match(firsts, unique(firsts))
  c(select_at(at), list(new_names = unname(i[is_new][unique(firsts)])))
}

assign_elements <- function(x, i, value) {
  selection <- select_to_assign(x, i)
  check_replacement(list(selection), value, function(...) warn_gpubase("input", ...))
  is_logical <- element_type(i) == "logical"
  length <- max(cpp_length(x), if (is_logical) length(i) else selection_end(selection))
  all <- all_attributes(x)
  if (length > cpp_length(x)) {
    names <- stretched_names(x, length)
    if (is.character(i)) names <- c(names(x) %||% character(cpp_length(x)), selection$new_names)
    all <- c(list(names = names), other_attributes(x))
    x <- stretched(x, length)
  }
  written <- cpp_assign(x, list(checked(selection)), value, TRUE)
  with_attributes(written %||% replace_owned(x, owners(selection, x, length), value), all)
}

assign_block <- function(x, selections, value) {
  counts <- check_replacement(selections, value, stop_input)
  written <- cpp_assign(x, lapply(selections, checked), value, TRUE)
  if (!is.null(written)) {
    return(written)
  }
  extents <- dim(x)
  along <- lapply(seq_along(extents), function(axis) {
    owners(selections[[axis]], x, extents[[axis]], axis_index(x, extents, axis))
  })
  with_attributes(replace_owned(x, linear_positions(along, counts), value), all_attributes(x))
}

checked <- function(selection) {
  c(selection, if (isTRUE(selection$is_distinct) && !selects_na(selection)) list(is_checked = TRUE))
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
