# Fits a model whose family is from gpu_family(). A setup is what both a maximum and a posterior
# start from: the `model`, its `definition` and `layout`, the `bases`, their `axes` among the
# coefficients, the `start` and the greatest value of each coordinate, and the `device`.

# Newton's method factorises a dense matrix of this order.
most_family_coefficients <- 5000

# nolint start: object_name_linter.
#' @export
fit_model.gpu_family <- function(model, settings, call) {
  # nolint end
  check_family_settings(model, settings)
  model <- with_claim(model, cpp_new_claim())
  is_maximum <- settings$method == "mle"
  setup <- family_setup(model, settings$device, is_posterior = !is_maximum)
  check_start(settings$start, layout_coefficients(setup$layout))
  if (!is.null(settings$start)) setup$start <- coordinates_of(settings$start, setup)
  estimate <- if (is_maximum) family_maximum else family_posterior
  fit <- with_checked_recording(setup, function(setup) {
    family_fit(estimate(setup, settings), setup, call, is_maximum)
  })
  finish <- setup$definition$finish %||% identity
  if (is_maximum) finish(with_default_clusters(fit)) else fit
}

check_family_settings <- function(model, settings) {
  refuse <- function(what) stop_input("The families of `gpu_family()` cannot have ", what, ".")
  if (isTRUE(model$kept$sparse)) refuse("a sparse design")
  if (length(settings$device) > 1) refuse("several devices")
  if (settings$precision == "mixed") refuse("mixed precision")
}

family_fit <- function(found, setup, call, is_maximum) {
  model <- setup$model
  fit <- c(found, model$kept, list(
    family = model$likelihood$family, call = call, device = setup$device, rows = model$rows,
    weighted_rows = as_count(setup$data$weighted_rows), intercept = 1L,
    added_intercept = !is.null(model$inputs), layout = setup$layout,
    derivatives = setup$layout$derivatives, format_version = fit_format
  ))
  checks <- describe_rows(model, replace(setup$data, "added_intercept", fit$added_intercept), call)
  fit$origin <- new_origin(fit, model, checks, model$claim)
  `class<-`(fit, if (is_maximum) c("gpu_family_fit", "gpu_fit") else c("gpu_family_posterior", "gpu_posterior"))
}

# The main parts leave out the columns that are `dropped`. A fit that is made again has its `layout`.
family_setup <- function(model, device, layout = NULL, dropped = NULL, is_posterior = FALSE) {
  definition <- definition_of(model$likelihood)
  is_centred <- isTRUE(kind_of(model$likelihood$family)$is_centred)
  setup <- with_guesses(model, definition, device, function(data) {
    formulas <- model$formulas %||% if (is.null(layout)) {
      ones <- which(data$means == 1 & data$sizes == 1)
      matrix_formulas(model$likelihood$family, data$names, model$has_intercept, ones)
    }
    layout <- layout %||% c(new_layout(definition, formulas, data$names, is_centred), model["strata"])
    if (length(layout_coefficients(layout)) > most_family_coefficients) {
      stop_input("This family can have at most ", whole_number(most_family_coefficients), " coefficients.")
    }
    setup <- list(
      model = model, definition = definition, layout = layout, data = data,
      bases = part_bases(data, layout, is_centred, dropped), device = device_for_doubles(data$device),
      moments = if (is_posterior) column_moments(data, TRUE)
    )
    if (is.null(definition$prepare)) setup else definition$prepare(setup)
  })
  setup <- with_starts(setup)
  setup$axes <- coefficient_moves(setup$layout, setup$bases, "rotation")
  setup$is_estimated <- is_estimated_by(setup$layout, setup$bases)
  setup
}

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
  if (any(own)) pmin(solve(setup$axes[own, , drop = FALSE], coefficients[own], tol = 0), setup$most) else numeric()
}

with_setup_objective <- function(setup, use) {
  with_family_objective(setup$model, setup$definition, setup$layout, setup$bases, setup$device, use)
}

# fit_with(setup) with automatic derivatives. A user's function that has none, or whose recording
# differs from it at the result, gets numerical ones.
with_checked_recording <- function(setup, fit_with) {
  if (is.null(setup$model$likelihood$family$fn)) {
    return(fit_with(setup))
  }
  probe <- probe_responses(setup$model)
  density <- setup$definition$density
  check_rows_apart(density, probe, setup$intercepts)
  # At a round value, such as 0 for Box and Cox's power, a branch may be right in value alone.
  setup$start <- setup$start + 1e-3 * (1 + cpp_seeded_uniforms(1L, length(setup$start)))
  tryCatch(
    {
      record_rows(density, lapply(probe, utils::head, 7), setup$intercepts) %||% stop_mixing()
      fit <- fit_with(setup)
      check_recorded_rows(fit, setup$model)
      fit
    },
    gpubase_unrecordable = function(cause) {
      announce_differences(cause, "the family's function")
      setup$layout$derivatives <- "numerical"
      fit_with(setup)
    }
  )
}

check_recorded_rows <- function(fit, model) {
  estimate <- family_estimate(fit)
  each_block_freed(model, estimate, function(block) {
    rows <- spread_rows(length(block$rows), 1000)
    at_rows <- function(x) if (is_gpu_array(x)) from_device(x[rows]) else x
    predictors <- lapply(block_predictors(block, estimate), at_rows)
    columns <- lapply(model$responses, `[`, block$rows[rows])
    recorded <- at_rows(density_terms(block, estimate, 0)[[1]])
    is_same <- are_same_values(recorded, plain_rows(estimate$definition$density, columns, predictors))
    if (!all(is_same | (model$weights %||% 1)[block$rows[rows]] %in% 0)) {
      give_up_recording("differs from its recording")
    }
  })
}
