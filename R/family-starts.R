# Where the fit of a model from gpu_family() starts.

# Also scales the coordinates of the parts that have units.
with_starts <- function(setup) {
  model <- setup$model
  definition <- setup$definition
  first <- setup$bases[[1]]
  is_spread <- !is.null(definition$guess) && first$spread > 1e-10 * max(abs(first$guessed), 0)
  spread <- if (is_spread) first$spread else 1
  setup$intercepts <- definition$starts(model, spread)
  setup$is_guessed <- !is.null(definition$guess) && !isFALSE(attr(setup$intercepts, "is_guessed"))
  for (name in names(Filter(function(part) isTRUE(part$has_units), definition$parts))) {
    is_first <- setup$is_guessed && setup$layout$parts[[name]]$has_offset
    unit <- if (is_first) spread else abs(setup$intercepts[[name]])
    unit <- setup$layout$parts[[name]]$unit <- if (unit > 0) unit else 1
    setup$bases[[name]]$rotation <- setup$bases[[name]]$rotation * unit
  }
  starts <- lapply(names(definition$parts), part_start, setup)
  most <- Map(setup$layout$parts, definition$parts, f = function(part, traits) {
    if (identical(part$names, traits$lone)) traits$most else Inf
  })
  c(setup, list(
    start = as.double(unlist(starts)), most = rep(unlist(most, use.names = FALSE), lengths(starts))
  ))
}

part_start <- function(name, setup) {
  part <- setup$layout$parts[[name]]
  basis <- setup$bases[[name]]
  intercept <- setup$intercepts[[name]] %||% 0
  if (is_cuts(part)) {
    return(intercept + mean(setup$model$offset %||% 0))
  }
  if (part$has_offset && setup$is_guessed) {
    return(basis$guessed / part$unit)
  }
  if (part$has_offset && isTRUE(kind_of(setup$model$likelihood$family)$is_centred)) {
    return(numeric(length(basis$kept)))
  }
  (intercept - mean(part_offset(part, setup$model) %||% 0)) * ones_in(basis, part, setup)
}

# The coordinates of the predictor that is nearest to 1 in every row.
ones_in <- function(basis, part, setup) {
  if (1 %in% basis$kept) {
    return((basis$kept == 1) / part$unit)
  }
  drop(setup$data$means %*% basis$rotation) / part$unit^2
}

coordinates_of <- function(coefficients, setup) {
  own <- setup$is_estimated
  if (any(own)) {
    pmin(solve(setup$axes[own, , drop = FALSE], coefficients[own], tol = 0), setup$most)
  } else {
    numeric()
  }
}
