# The one place where fits of earlier formats become today's; see docs/saved-objects.md.

is_current <- function(fit) {
  identical(.subset2(fit, "format_version"), fit_format)
}

upgraded_fit <- function(fit) {
  if (is_current(fit)) {
    return(fit)
  }
  old <- unclass(fit)
  if (isTRUE(old$format_version > fit_format)) {
    stop_input("This fit was saved by a newer gpubase. Update the package.")
  }
  if (is.null(old[["origin"]])) old <- from_format_1(old, inherits(fit, "glm"))
  upgrade_origin(old$origin)
  names(old)[names(old) == "inputs"] <- "data"
  old$format_version <- fit_format
  structure(old, class = oldClass(fit))
}

# Such a fit is a logistic one without an origin, and without elements for each row.
from_format_1 <- function(old, is_maximum) {
  frame <- if (!is.null(old[["model"]])) with_text_as_factors(old$model)
  old$origin <- new_origin(old, list(frame = frame, inputs = old$inputs, likelihood = logistic))
  old$family <- logistic$family
  if (!is_maximum) {
    return(c(old, list(algorithm = "nuts")))
  }
  rows <- if (!old$origin$is_remote) local_model(opened(old$origin))
  with_glm_elements(c(old, list(dispersion = 1)), list(offset = rows$offset, x = rows$x))
}

# An origin of format 2 has the rows among its saved contents. It is changed in place, since lazy
# vectors refer to it.
upgrade_origin <- function(origin) {
  if (is.null(origin$rows)) {
    list2env(describe_inputs(origin$inputs), origin)
    hold_rows(origin, origin$frame, origin$inputs)
    moved <- intersect(c("frame", "inputs", "recipe", "decomposition"), names(origin))
    rm(list = moved, envir = origin)
  }
}
