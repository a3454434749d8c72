# Fits a model whose family is from gpu_family(). A setup is what both a maximum and a posterior
# start from: the `model`, its `definition` and `layout`, the `bases`, their `axes` among the
# coefficients, the `start` and the greatest value of each coordinate, and the `device`.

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
  classes <- paste0(c("gpu_family_", "gpu_"), if (is_maximum) "fit" else "posterior")
  fit <- with_checked_recording(setup, function(setup) {
    `class<-`(family_fit(estimate(setup, settings), setup, call), classes)
  })
  if (is_maximum) fit <- with_default_clusters(fit, model$cluster)
  if (is.null(setup$definition$finish)) fit else setup$definition$finish(fit, model$weights)
}

check_family_settings <- function(model, settings) {
  refuse <- function(what) stop_input("The families of `gpu_family()` cannot have ", what, ".")
  if (isTRUE(model$kept$sparse)) refuse("a sparse design")
  if (!is.null(model$cluster) && settings$method != "mle") refuse("`cluster()` in a posterior")
  check_without_groups(settings)
  if (length(settings$device) > 1) refuse("several devices")
  if (settings$precision == "mixed") refuse("mixed precision")
}

family_fit <- function(found, setup, call) {
  model <- setup$model
  fit <- c(found, model$kept, list(
    family = model$likelihood$family, call = call, device = setup$device, rows = model$rows,
    weighted_rows = as_count(setup$data$weighted_rows), intercept = 1L,
    added_intercept = !is.null(model$inputs), layout = setup$layout,
    derivatives = setup$layout$derivatives, format_version = fit_format
  ))
  checks <- describe_rows(model, replace(setup$data, "added_intercept", fit$added_intercept), call)
  fit$origin <- new_origin(fit, model, checks, model$claim)
  fit
}

# Terms leave out the columns that are `dropped`. A refit gives its `layout`.
family_setup <- function(model, device, layout = NULL, dropped = NULL, is_posterior = FALSE) {
  definition <- definition_of(model$likelihood)
  is_centred <- isTRUE(kind_of(model$likelihood$family)$is_centred)
  setup <- with_guesses(model, definition, device, function(data) {
    layout <- layout %||% model_layout(model, definition, data, is_centred)
    setup <- list(
      model = model, definition = definition, layout = layout, data = data,
      bases = part_bases(data, layout, is_centred, dropped),
      device = device_for_doubles(data$device),
      moments = if (is_posterior) column_moments(data, TRUE)
    )
    if (is.null(definition$prepare)) setup else definition$prepare(setup)
  })
  setup <- with_starts(setup)
  setup$axes <- coefficient_moves(setup$layout, setup$bases, "rotation")
  setup$is_estimated <- is_estimated_by(setup$layout, setup$bases)
  setup
}

model_layout <- function(model, definition, data, is_centred) {
  ones <- which(data$means == 1 & data$sizes == 1)
  formulas <- model$formulas %||%
    matrix_formulas(model$likelihood$family, data$names, model$has_intercept, ones)
  layout <- new_layout(definition, formulas, data$names, is_centred)
  if (length(layout_coefficients(layout)) > most_maximised) {
    stop_input("This family can have at most ", whole_number(most_maximised), " coefficients.")
  }
  c(layout, list(strata = model$strata))
}

with_setup_objective <- function(setup, use) {
  with_family_objective(setup$model, setup$definition, setup$layout, setup$bases, setup$device, use)
}
