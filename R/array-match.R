# Finding equal values.

# Both on the device, in the type in which R would compare them.
in_common_type <- function(x, y, like) {
  are_floats <- element_type(x) == "float" && element_type(y) == "float"
  type <- if (is_whole(x) && is_whole(y)) {
    "integer"
  } else if (are_floats) {
    "float"
  } else {
    "double"
  }
  list(on_device(x, like, type), on_device(y, like, type))
}

array_match <- function(x, table, nomatch = NA, incomparables = NULL) {
  is_usual <- is_numbers(x) && is_numbers(table) && max(length(x), length(table)) < 2^31 &&
    is_single(nomatch) && (is.null(incomparables) || isFALSE(incomparables))
  if (!is_usual) {
    return(NULL)
  }
  both <- in_common_type(x, table, first_array(list(x, table)))
  found <- cpp_match(both[[1]], both[[2]])
  if (is.na(nomatch)) found else apply_op("ifelse", is.na(found), as.integer(nomatch), found)
}

# Newer versions of R would match an object by its text, in which TRUE is not 1.
#' @method mtfrm gpu_array
#' @export
mtfrm.gpu_array <- function(x) {
  as.vector(x)
}

# From R 4.6 on, factor() matches plain whole numbers by value, and those of an object by their
# text. Whether a method was called by that factor(), on whole numbers that are its `x`.
is_factor_input <- function(x, call, caller) {
  caller > 0 && (is.logical(x) || is.integer(x)) && identical(call[[2]], quote(x)) &&
    identical(sys.function(caller), factor) && isTRUE(sys.frame(caller)$matchAsChar)
}

#' @export
as.character.gpu_array <- function(x, ...) {
  if (is_factor_input(x, sys.call(), sys.parent())) as.vector(x) else NextMethod()
}

# Whether to search from the last element, or NULL for a call that is left to base R. Its methods
# for matrices have other arguments in these places.
search_direction <- function(x, incomparables,
                             fromLast = FALSE, ...) { # nolint: object_name_linter.
  is_usual <- is_sortable(x) && is.null(dim(x)) && isFALSE(incomparables) && is_flag(fromLast)
  if (is_usual && ...length() == 0) fromLast
}

are_duplicated <- function(x, from_last) {
  if (from_last) {
    rev(are_duplicated(rev(bare(x)), FALSE))
  } else {
    cpp_match(x, x) <= counter(x, length(x))
  }
}

#' @export
duplicated.gpu_array <- function(x, incomparables = FALSE, ...) {
  from_last <- search_direction(x, incomparables, ...)
  if (is.null(from_last)) {
    return(by_base_r(duplicated, x, incomparables, ...))
  }
  are_duplicated(x, from_last)
}

#' @export
anyDuplicated.gpu_array <- function(x, incomparables = FALSE, ...) {
  from_last <- search_direction(x, incomparables, ...)
  if (is.null(from_last)) {
    return(by_base_r(anyDuplicated, x, incomparables, ...))
  }
  repeats <- are_duplicated(if (from_last) rev(bare(x)) else x, FALSE)
  first <- first_greatest(repeats)
  is_found <- first > 0 && fetch_values(repeats, first - 1, 1)
  as.integer(
    if (!is_found) {
      0
    } else if (from_last) {
      length(x) + 1 - first
    } else {
      first
    }
  )
}

#' @export
unique.gpu_array <- function(x, incomparables = FALSE, ...) {
  if (is_factor_input(x, sys.call(), sys.parent())) {
    list2env(list(x = to_host(x), matchAsChar = FALSE), parent.frame())
  }
  from_last <- search_direction(x, incomparables, ...)
  if (is.null(from_last)) {
    return(by_base_r(unique, x, incomparables, ...))
  }
  (if (!from_last) cpp_unique(x)) %||% cpp_take(x, true_positions(!are_duplicated(x, from_last)))
}

# The runs are R values, since their class prints and inverts only those.
array_rle <- function(x) {
  if (is_sortable(x) && length(all_attributes(x)) == 0 && length(x) > 0) {
    ends <- true_positions(!apply_op("is_true", x == cpp_take(x, counter(x, length(x)) + 1)))
    lengths <- diff(c(0L, as.integer(fetch_values(ends)) + 1L))
    structure(list(lengths = lengths, values = fetch_values(cpp_take(x, ends))), class = "rle")
  }
}
