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
  if (identical(old[["prior"]]$auxiliary$name, "theta")) {
    old$theta <- mean(old$draws[, , length(old$coefficients) + 1])
  }
  if (!is.null(old$origin$groups)) old$origin$groups <- lapply(old$origin$groups, with_values, old)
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

# A group of format 2 has only the printed form of its levels. Their values come from the fit's
# data if those still give the same levels, and otherwise they are that text.
with_values <- function(group, old) {
  if (!is.null(group[["kept"]])) {
    return(group)
  }
  printed <- function(x) {
    x <- if (is.factor(x)) as.character(x) else as.vector(unclass(x))
    if (is.numeric(x)) sprintf("%.15g", as.double(x)) else x
  }
  values_of <- function(columns, codes) {
    labels <- do.call(paste, c(lapply(columns, printed), sep = ":"))
    read <- read_levels(columns, group$factors)
    first <- match(seq_along(group$levels), codes)
    is_same <- identical(labels, group$levels[codes]) && !anyDuplicated(read$codes[first])
    if (is_same) lapply(read$values, with_codes_at, read$codes[first])
  }
  from_data <- function() {
    columns <- lapply(group$factors, eval, old$data, environment(old$terms))
    lapply(columns, row_chooser(old, old$data))
  }
  from_text <- function() {
    parts <- if (length(group$factors) > 1) strsplit(group$levels, ":") else group$levels
    lapply(seq_along(group$factors), function(k) vapply(parts, `[[`, "", k, USE.NAMES = FALSE))
  }
  group$values <- or_null(values_of(from_data(), group$codes)) %||%
    or_null(values_of(from_text(), seq_along(group$levels)))
  replace(group, c("kept", "levels"), list(seq_along(group$columns), make.unique(group$levels)))
}

# Saved fits of gpu_logit_fit() from before format 3 have its own classes alone. So those get every
# method of the classes that they lack.
register_old_classes <- function() {
  old <- c(
    gpu_glm = "gpu_logit_mle", summary.gpu_glm = "summary.gpu_logit_mle",
    gpu_posterior = "gpu_logit_nuts", summary.gpu_posterior = "summary.gpu_logit_nuts"
  )
  methods <- getNamespaceInfo(topenv(), "S3methods")
  methods <- matrix(unlist(methods[methods[, 2] %in% names(old), ]), ncol = ncol(methods))
  methods[, 2] <- old[methods[, 2]]
  registerS3methods(methods, "gpubase", topenv())
}
