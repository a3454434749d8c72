# A fit refers to its data without copying them. R itself never changes a shared vector, but
# data.table's set functions and other compiled code do, so a fit checks before it reads its rows.

# Reading all of a large matrix would add a third to the time of a fit. Its sample shows rows that
# have moved, and its column means, which the fit finds anyway, show any other change.
most_sampled <- 4096

fingerprints <- function(frame, inputs) {
  columns <- if (is.null(frame)) as.list(inputs) else unclass(frame)
  found <- list()
  for (k in seq_along(columns)) {
    x <- columns[[k]]
    if (isS4(x) && is_from_matrix(x, "dsparseMatrix")) x <- x@x
    if (isS4(x) || !switch(typeof(x), double = , integer = , logical = TRUE, FALSE)) next
    is_sampled <- is.null(frame) && names(columns)[[k]] == "x" && NCOL(x) > 1
    step <- if (is_sampled) 2 * (length(x) %/% (2 * most_sampled)) + 1 else 1
    found[[names(columns)[[k]]]] <- cpp_fingerprint(x, step)
  }
  found
}

# What check_unchanged() needs of a model and of its data on the device.
describe_rows <- function(model, data, call) {
  x <- model$inputs$x
  is_stored <- seq_along(data$means) > data$added_intercept
  list(
    fingerprints = fingerprints(model$frame, model$inputs),
    sources = source_fingerprints(model, call$offset),
    columns = if (!isS4(x) && is.matrix(x)) lapply(data[c("means", "sizes")], `[`, is_stored)
  )
}

changed_columns <- function(known, frame, inputs) {
  if (is.null(known)) {
    return(character())
  }
  now <- fingerprints(frame, inputs)[names(known$fingerprints)]
  changed <- character()
  for (k in seq_along(now)) {
    old <- known$fingerprints[[k]]
    is_same <- isTRUE(abs(now[[k]][1] - old[[1]]) <= 1e-13 * old[[2]])
    if (!is_same) changed <- c(changed, names(known$fingerprints)[[k]])
  }
  if (!is.null(known$columns)) {
    gaps <- abs(base::colMeans(inputs$x) - known$columns$means)
    if (!isTRUE(all(gaps <= 1e-11 * known$columns$sizes))) changed <- union(changed, "x")
  }
  changed
}

check_unchanged <- function(origin) {
  changed <- changed_columns(origin$checks, origin$frame, origin$inputs)
  if (length(changed) > 0) {
    stop_input(
      "The fit's data have been changed in place, as by data.table's `set()` or `setorder()`: see ",
      name_list(changed), ". Fit the model again, to a `copy()` if the data will change."
    )
  }
}
