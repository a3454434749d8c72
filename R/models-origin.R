# A fit's origin is an environment with all that is needed to make its model again. The lazy
# elements of the fit refer to it too. docs/saved-objects.md lists its contents.

new_origin <- function(fit, model, checks = NULL, claim = cpp_new_claim()) {
  origin <- list(
    frame = model$frame, inputs = model$kept$inputs, contrasts = fit[["contrasts"]],
    sparse = isTRUE(fit[["sparse"]]), has_intercept = fit$intercept > 0, checks = checks,
    is_remote = !is.null(fit[["shards"]]), claim = claim, groups = model$groups,
    estimate = list(
      likelihood = model$likelihood, names = names(fit$coefficients), device = fit$device,
      added_intercept = fit$added_intercept
    )
  )
  origin <- list2env(origin, parent = emptyenv())
  # A saved connection to a worker would be a connection to something else.
  if (!is.null(model$recipe)) origin$recipe <- cpp_unsaved(origin, model$recipe)
  origin
}

# A fit of format 1 is a logistic one without an origin, and without elements for each row.
upgraded_fit <- function(fit) {
  check_format(fit)
  if (!is.null(.subset2(fit, "origin"))) {
    return(fit)
  }
  old <- unclass(fit)
  frame <- if (!is.null(old[["model"]])) with_text_as_factors(old$model)
  old$origin <- new_origin(old, list(frame = frame, kept = old, likelihood = logistic))
  old$family <- logistic$family
  if (inherits(fit, "glm")) {
    rows <- if (!old$origin$is_remote) local_model(old$origin)
    old <- c(old, list(dispersion = 1))
    old <- with_glm_elements(old, list(offset = rows$offset, x = rows$x))
  }
  structure(old, class = oldClass(fit))
}

origin_of <- function(fit) {
  .subset2(upgraded_fit(fit), "origin")
}

local_model <- function(origin) {
  if (origin$is_remote) {
    stop_input(
      "This needs the fit's rows, which stayed on the cluster's workers. `summary()`, `vcov()` ",
      "and `predict()` with `newdata` do not."
    )
  }
  check_unchanged(origin)
  likelihood <- origin$estimate$likelihood
  inputs <- origin$inputs
  model <- suppressWarnings(if (is.null(inputs)) {
    formula_model(origin$frame, origin$contrasts, origin$sparse, likelihood)
  } else {
    matrix_model(
      inputs$x, inputs$y, origin$has_intercept, inputs$weights, inputs$offset, likelihood
    )
  })
  model$groups <- origin$groups
  with_claim(model, origin$claim)
}

# The claim lets the device keep the design between calls.
with_claim <- function(model, claim) {
  model$claim <- claim
  if (is_design(model$x)) model$x$claim <- claim
  model
}

# Calls use(model), with the rows here or on the workers that still have them.
with_model <- function(origin, use) {
  recipe <- cpp_unsaved_value(origin$recipe)
  if (is.null(recipe)) {
    return(use(local_model(origin)))
  }
  with_shard_model(recipe, origin$estimate$likelihood, use)
}

# A list of what the function named `task` gives for each part of the rows.
each_part <- function(model, task, ...) {
  if (is.null(model$each)) list(get(task, topenv())(model, ...)) else model$each(task, ...)
}

# Where a fit is fitted again: its own devices if this machine has them.
refit_device <- function(origin) {
  has_arrays <- any(vapply(as.list(origin$inputs), is_on_device, NA))
  devices <- origin$estimate$device
  if (!has_arrays && all(vapply(devices, cpp_has_device, NA))) devices
}

with_fit_data <- function(fit, use) {
  origin <- origin_of(fit)
  with_model(origin, function(model) with_data(model, refit_device(origin), use))
}

# y, weights, trials and offset as R vectors with a value for each row. The offset may be NULL.
fit_rows <- function(fit) {
  model <- local_model(origin_of(fit))
  names <- row_labels(model$x)
  list(
    y = setNames(as.double(as.vector(model$y)), names),
    weights = setNames(as.double(as.vector(model$weights) %||% rep(1, model$rows)), names),
    trials = as.vector(model$trials), offset = as.vector(model$offset)
  )
}

# The variables of a one-sided formula, from the fit's data and at its rows.
columns_at_rows <- function(fit, formula) {
  require_formula(fit, "Finding variables by name")
  frame <- origin_of(fit)$frame
  data <- fit[["data"]] %||% eval(fit$call$data, environment(fit$terms))
  if (is.environment(data)) data <- NULL
  # The model's own variables show whether a data.table has been changed since.
  witnesses <- if (inherits(data, "data.table")) intersect(names(frame), names(data))
  columns <- as_input_error(model.frame(formula, data, na.action = na.pass), "The fit's data")
  at <- if (!is.null(fit$call$subset)) {
    match(attr(frame, "row.names"), attr(columns, "row.names"))
  } else if (length(fit$na.action) > 0) {
    -fit$na.action
  }
  at_rows <- function(x) {
    if (is.null(at)) x else if (is.null(dim(x))) x[at] else x[at, , drop = FALSE]
  }
  is_same <- function(name) identical(as.vector(at_rows(data[[name]])), as.vector(frame[[name]]))
  columns <- lapply(lapply(columns, to_host), at_rows)
  if (anyNA(at) || any(vapply(columns, NROW, 0) != nrow(frame)) ||
    !all(vapply(witnesses, is_same, NA))) {
    stop_input(
      name_list(names(columns)),
      " cannot be matched to the fit's rows. Have the data changed since?"
    )
  }
  columns
}
