# Functions that only move the elements of recorded vectors. R's own function moves their positions,
# so its rules for names, dimensions and recycling hold. Like all functions named record_*(), those
# here give NULL for a call that they do not cover.

# While a function is recorded, `watch` is told of each variable that its copies can read. `warns`
# says that a handler waits for warnings, and `chooses` that a test has picked among elements.
following <- new.env()

# Whether some are recorded, and all are numbers.
are_for_recording <- function(...) {
  .Call(`_gpubase_cpp_are_for_recording`, list(...))
}

positions_like <- function(x, offset = 0) {
  .Call(`_gpubase_cpp_positions_like`, x, offset)
}

take_recorded <- function(x, positions) {
  .Call(`_gpubase_cpp_record_take`, list(x), positions)
}

record_moved <- function(.move, .x, ...) {
  if (is_recorded(.x)) take_recorded(.x, .move(positions_like(.x), ...))
}

# `join` gets the list of `parts` with positions in place of their numbers.
record_joined <- function(join, parts) {
  is_given <- !vapply(parts, is.null, NA)
  values <- parts[is_given]
  if (!.Call(`_gpubase_cpp_are_for_recording`, values)) {
    return(NULL)
  }
  offsets <- cumsum(c(0, lengths(values)))
  parts[is_given] <- lapply(seq_along(values), \(k) positions_like(values[[k]], offsets[[k]]))
  .Call(`_gpubase_cpp_record_take`, values, join(parts))
}

record_combined <- function(..., recursive = FALSE, use.names = TRUE) {
  record_joined(function(parts) unlist(parts, use.names = use.names), list(...))
}

record_bound <- function(.bind, ..., deparse.level = 1) {
  parts <- list(...)
  if (!.Call(`_gpubase_cpp_has_recorded`, parts)) {
    return(NULL)
  }
  code <- as.list(substitute(list(...)))[-1]
  labels <- names(parts) %||% character(length(parts))
  is_labelled <- !nzchar(labels) & vapply(code, is.name, NA) & deparse.level > 0
  labels[is_labelled] <- as.character(code[is_labelled])
  record_joined(function(parts) do.call(.bind, parts), setNames(parts, labels))
}

record_unlisted <- function(x, recursive, use.names) {
  if (!is.list(x)) {
    return(NULL)
  }
  if (recursive && any(vapply(x, is.list, NA))) {
    x <- lapply(x, function(part) record_unlisted(part, TRUE, use.names) %||% unlist(part))
  }
  record_joined(function(parts) unlist(parts, use.names = use.names), as.list(x))
}

# Whether `index` is a device array that chooses among the fewer numbers of a vector on the host.
is_lookup <- function(x, index) {
  is_gpu_array(index) && is.numeric(index) && is.numeric(x) && !is_gpu_array(x) &&
    is.null(c(dim(x), dim(index))) && length(x) < length(index)
}

record_extraction <- function(x, ...) {
  index <- if (...length() == 1 && !missing(..1)) ..1
  chosen <- if (is.logical(index)) {
    note_choice(index)
    .Call(`_gpubase_cpp_record_selection`, x, index)
  } else if (is.object(index) && is_lookup(x, index) && is_recorded(x) && is.null(names(x))) {
    cpp_record_lookup(x, index)
  }
  if (is.null(chosen) && is_recorded(x)) take_recorded(x, positions_like(x)[...]) else chosen
}

# `.assign` is `[<-` or `[[<-`. Only an assignment that lengthens `x` takes time in its length.
record_assignment <- function(.assign, x, ..., value) {
  positions <- positions_like(x)
  changed <- .Call(`_gpubase_cpp_record_assignment`, x, positions[...], value)
  changed %||% .Call(
    `_gpubase_cpp_record_take`, list(x, value),
    .assign(positions, ..., value = positions_like(value, length(x)))
  )
}

record_subassignment <- function(x, ..., value) {
  if (is.null(x) && is_recorded(value)) x <- numeric()
  if (!is.numeric(x) && !is.logical(x)) {
    return(NULL)
  }
  masked <- if (...length() == 1 && !missing(..1) && is.logical(..1)) {
    note_choice(..1)
    .Call(`_gpubase_cpp_record_masked_assignment`, x, ..1, value)
  }
  masked %||% if (are_for_recording(x, value)) record_assignment(`[<-`, x, ..., value = value)
}

record_element_assignment <- function(x, ..., value) {
  if (are_for_recording(x, value)) record_assignment(`[[<-`, x, ..., value = value)
}

record_diagonal <- function(x, ...) {
  # One number alone is the order of an identity matrix.
  if (is.matrix(x) || length(x) != 1 || ...length() > 0) record_moved(diag, x, ...)
}

recorded_elements <- function(x) {
  lapply(setNames(seq_along(x), names(x)), function(i) take_recorded(x, i))
}
