# A fit's origin is an environment with what is needed to make its model again. The lazy elements of
# the fit refer to it too. It holds the rows in a way that R never saves; R/models-saved.R says how
# they come back, and docs/saved-objects.md lists the contents.

new_origin <- function(fit, model, checks = NULL, claim = cpp_new_claim()) {
  origin <- c(describe_inputs(model$inputs), list(
    contrasts = fit[["contrasts"]], sparse = isTRUE(fit[["sparse"]]),
    has_intercept = fit$intercept > 0, checks = checks, is_remote = !is.null(fit[["shards"]]),
    claim = claim, groups = model$groups, absorbed = model$absorbed,
    estimate = list(
      likelihood = model$likelihood, names = design_names(fit), device = fit$device,
      added_intercept = fit$added_intercept
    )
  ))
  hold_rows(list2env(origin, new.env(FALSE, emptyenv())), model$frame, model$inputs, model$recipe)
}

# Those of the design's columns. Only a fit with several predictors has other coefficients.
design_names <- function(fit) {
  .subset2(fit, "layout")$names %||% names(.subset2(fit, "coefficients"))
}

# What a prediction needs to know of a fit from a matrix.
describe_inputs <- function(inputs) {
  list(has_names = !is.null(dimnames(inputs$x)[2][[1]]), has_offset = !is.null(inputs$offset))
}

# The rows are a model `frame`, the `inputs` of a fit from a matrix, or the `recipe` for shards.
hold_rows <- function(origin, frame = NULL, inputs = NULL, recipe = NULL) {
  cache <- cpp_unsaved_value(origin$rows)$cache %||% new.env(FALSE, emptyenv())
  origin$rows <- cpp_unsaved(list(frame = frame, inputs = inputs, recipe = recipe, cache = cache))
  origin
}

# For an origin that has just been read.
cache_of <- function(origin) {
  if (is.null(cpp_unsaved_value(origin$rows))) hold_rows(origin)
  cpp_unsaved_value(origin$rows)$cache
}

# A list of the origin's contents and its rows, if it has them.
opened <- function(origin) {
  upgrade_origin(origin)
  c(as.list.environment(origin), cpp_unsaved_value(origin$rows))
}

origin_of <- function(fit) {
  opened(.subset2(restored_fit(fit), "origin"))
}

has_rows <- function(origin) {
  !is.null(origin$frame) || !is.null(origin$inputs)
}

check_has_rows <- function(origin) {
  if (origin$is_remote) {
    stop_input(
      "This needs the fit's rows, which stayed on the cluster's workers. `summary()`, `vcov()` ",
      "and `predict()` with `newdata` do not."
    )
  }
  if (!has_rows(origin)) {
    stop_input(
      "This needs the fit's rows. It was saved without a `model` or `data` that still has them. ",
      "`summary()`, `vcov()` and `predict()` with `newdata` do not need them."
    )
  }
}

# Without `needs_design`, a formula's model has no columns, which saves most of its cost.
local_model <- function(origin, needs_design = TRUE) {
  check_has_rows(origin)
  check_unchanged(origin)
  likelihood <- origin$estimate$likelihood
  inputs <- origin$inputs
  if (is.null(inputs) && !needs_design) {
    model <- frame_response(origin$frame, likelihood)
    return(c(model, list(x = new_design(list(), model$rows, list(NULL, character())))))
  }
  model <- suppressWarnings(if (is.null(inputs)) {
    formula_model(origin$frame, origin$contrasts, origin$sparse, likelihood)
  } else {
    matrix_model(
      inputs$x, inputs$y, origin$has_intercept, inputs$weights, inputs$offset, likelihood
    )
  })
  model$groups <- origin$groups
  if (!is.null(origin$absorbed)) model <- with_absorbed(model, origin$absorbed)
  with_claim(model, origin$claim)
}

# The claim lets the device keep the design between calls.
with_claim <- function(model, claim) {
  model$claim <- claim
  if (is_design(model$x)) model$x$claim <- claim
  model
}

# Calls use(model), with the rows here or on the workers that still have them.
with_model <- function(origin, use, needs_design = TRUE) {
  if (is.null(origin$recipe)) {
    return(use(local_model(origin, needs_design)))
  }
  with_shard_model(origin$recipe, origin$estimate$likelihood, use)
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
