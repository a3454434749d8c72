# The packages insight, performance, parameters and bayestestR. Their default methods would take a
# posterior for a maximum without group terms.

# The positions of the parameters that their `effects` and `component` choose, by component.
component_places <- function(fit, effects, component = "location") {
  effects <- check_choice(effects, "effects", c("fixed", "random", "all", "full"))
  component <- check_choice(
    component, "component", c("location", "conditional", "all", "auxiliary", "sigma")
  )
  is_location <- !component %in% c("auxiliary", "sigma")
  has_auxiliary <- effects != "random" && !component %in% c("location", "conditional")
  groups <- if (effects != "fixed" && is_location) groups_of(fit)
  places <- list(
    conditional = if (effects != "random" && is_location) seq_along(fit$coefficients),
    random = unname(unlist(lapply(groups, `[`, c("covariance_places", "effect_places")))),
    auxiliary = if (has_auxiliary) parameter_rows(fit, "auxiliary")$place
  )
  lapply(places[lengths(places) > 0], sort)
}

#' @exportS3Method insight::find_parameters
find_parameters.gpu_posterior <- function(x, effects = "all", component = "location",
                                          flatten = FALSE, parameters = NULL, ...) {
  names <- lapply(component_places(x, effects, component), function(places) {
    own <- dimnames(x$draws)$variable[places]
    if (is.null(parameters)) own else grep(paste(parameters, collapse = "|"), own, value = TRUE)
  })
  if (flatten) unlist(names, use.names = FALSE) else names[lengths(names) > 0]
}

#' @exportS3Method insight::get_parameters
get_parameters.gpu_posterior <- function(x, effects = "fixed", component = "location",
                                         parameters = NULL, summary = FALSE, centrality = "mean",
                                         ...) {
  names <- find_parameters.gpu_posterior(x, effects, component, TRUE, parameters)
  draws <- as.data.frame(some_draws(x, as.character(names)))
  if (!summary) {
    return(draws)
  }
  centre <- match.fun(check_choice(centrality, "centrality", c("mean", "median")))
  data.frame(Parameter = names(draws), Estimate = unname(vapply(draws, centre, 0)))
}

#' @exportS3Method insight::get_intercept
get_intercept.gpu_posterior <- function(x, ...) {
  if (x$intercept > 0) x$coefficients[[x$intercept]] else NA
}

#' @exportS3Method insight::find_algorithm
find_algorithm.gpu_posterior <- function(x, ...) {
  warmup <- if (x$algorithm == "nuts") x$sampling$warmup else 0
  list(
    algorithm = "sampling", chains = x$sampling$chains, iterations = warmup + x$sampling$draws,
    warmup = warmup
  )
}

#' @exportS3Method insight::model_info
model_info.gpu_posterior <- function(x, ...) {
  replace(NextMethod(), c("is_bayesian", "is_mixed"), list(TRUE, length(groups_of(x)) > 0))
}

#' @exportS3Method insight::get_predicted
get_predicted.gpu_posterior <- function(x, data = NULL, predict = "expectation", ...,
                                        include_random = TRUE, ci = NULL, verbose = TRUE) {
  check_no_dots(...)
  predict <- check_choice(predict, "predict", c("expectation", "response", "link"))
  check_flag(include_random, "include_random")
  if (!is.null(ci)) stop_input("For intervals, use `predict()` with `interval = \"credible\"`.")
  type <- if (predict == "link") "link" else "response"
  unname(stats::predict(x, data, type, re.form = if (!include_random) NA))
}

#' @exportS3Method insight::get_residuals
get_residuals.gpu_posterior <- function(x, ..., type = "response") {
  check_choice(type, "type", "response")
  NextMethod()
}

#' @exportS3Method insight::get_deviance
get_deviance.gpu_posterior <- function(x, ...) {
  deviance(x)
}

#' @exportS3Method performance::r2
r2.gpu_posterior <- function(model, ...) {
  performance::r2_bayes(model, ...)
}

#' @exportS3Method performance::r2_posterior
r2_posterior.gpu_posterior <- function(model, ...) {
  with_name <- function(draws, name) setNames(draws, rep(name, length(draws)))
  whole <- bayes_R2.gpu_posterior(model)
  if (length(groups_of(model)) == 0) {
    return(list(R2_Bayes = with_name(whole, "R2")))
  }
  list(
    R2_Bayes = with_name(whole, "Conditional R2"),
    R2_Bayes_marginal = with_name(bayes_R2.gpu_posterior(model, re.form = NA), "Marginal R2")
  )
}

#' @exportS3Method performance::performance_aic
performance_aic.gpu_posterior <- function(x, ...) {
  stop_not_maximum("`performance_aic()`")
}

#' @exportS3Method performance::model_performance
model_performance.gpu_posterior <- function(model, metrics = "all", ...) {
  criterion <- function(result, rows, names) {
    setNames(as.list(t(result$estimates[rows, ])), rbind(names, paste0(names, "_SE")))
  }
  known <- list(
    LOOIC = function() criterion(loo::loo(model), c("elpd_loo", "looic"), c("ELPD", "LOOIC")),
    WAIC = function() list(WAIC = loo::waic(model)$estimates[["waic", "Estimate"]]),
    R2 = function() {
      medians <- lapply(r2_posterior.gpu_posterior(model), median)
      setNames(medians, sub("_Bayes", "", names(medians)))
    },
    RMSE = function() list(RMSE = performance::rmse(model)),
    SIGMA = function() list(Sigma = sigma(model))
  )
  chosen <- if (identical(metrics, "all")) names(known) else toupper(metrics)
  if (!all(chosen %in% names(known))) {
    stop_must_be("metrics", paste("\"all\" or some of", name_list(names(known))), metrics)
  }
  table <- as.data.frame(do.call(c, lapply(unname(known[chosen]), function(metric) metric())))
  structure(table, class = c("performance_model", "data.frame"))
}

# A method that gives the chosen draws to the method of bayestestR's `generic` for a data frame.
# That would take any region of practical equivalence to be on a standard scale.
method_on_draws <- function(generic, region = NULL) {
  function(x, ..., effects = "fixed", component = "location", parameters = NULL) {
    arguments <- list(...)
    if (!is.null(region) && identical(arguments[[region]] %||% "default", "default")) {
      arguments[[region]] <- bayestestR::rope_range(x)
    }
    draws <- get_parameters.gpu_posterior(x, effects, component, parameters)
    summarise <- getExportedValue("bayestestR", generic)
    do.call(function(...) summarise(draws, ...), arguments)
  }
}

#' @exportS3Method bayestestR::ci
ci.gpu_posterior <- method_on_draws("ci")

#' @exportS3Method bayestestR::eti
eti.gpu_posterior <- method_on_draws("eti")

#' @exportS3Method bayestestR::hdi
hdi.gpu_posterior <- method_on_draws("hdi")

#' @exportS3Method bayestestR::point_estimate
point_estimate.gpu_posterior <- method_on_draws("point_estimate")

#' @exportS3Method bayestestR::p_direction
p_direction.gpu_posterior <- method_on_draws("p_direction")

#' @exportS3Method bayestestR::rope
rope.gpu_posterior <- method_on_draws("rope", "range")

#' @exportS3Method bayestestR::equivalence_test
equivalence_test.gpu_posterior <- method_on_draws("equivalence_test", "range")

#' @exportS3Method bayestestR::describe_posterior
describe_posterior.gpu_posterior <- function(posterior, ...) {
  table <- method_on_draws("describe_posterior", "rope_range")(posterior, ...)
  diagnostics <- unname(posterior$convergence[table$Parameter, , drop = FALSE])
  table[c("Rhat", "ESS")] <- list(diagnostics[, 1], diagnostics[, 2])
  table
}

#' @exportS3Method parameters::model_parameters
model_parameters.gpu_posterior <- function(model, ..., test = "pd", exponentiate = FALSE) {
  check_flag(exponentiate, "exponentiate")
  if (!is.null(list(...)[["standardize"]])) standardize.gpu_posterior(model)
  table <- describe_posterior.gpu_posterior(model, ..., test = test)
  if (exponentiate) {
    own <- table$Parameter %in% names(model$coefficients)
    columns <- intersect(c("Median", "Mean", "MAP", "CI_low", "CI_high"), names(table))
    table[own, columns] <- exp(as.data.frame(table)[own, columns])
  }
  table
}

#' @exportS3Method parameters::standard_error
standard_error.gpu_posterior <- function(model, effects = "fixed", component = "location", ...) {
  draws <- get_parameters.gpu_posterior(model, effects, component)
  data.frame(Parameter = names(draws), SE = unname(vapply(draws, sd, 0)))
}

# The default hands back a fit of a class that it does not know, and the parameters package then
# calls its coefficients standardised.
#' @exportS3Method datawizard::standardize
standardize.gpu_posterior <- function(x, ...) {
  stop_input("A posterior cannot be standardised. Fit the model to standardised variables.")
}

#' @exportS3Method parameters::standardize_parameters
standardize_parameters.gpu_posterior <- function(model, ...) {
  standardize.gpu_posterior(model)
}
