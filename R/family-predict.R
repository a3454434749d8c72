# Predictions of a fit from gpu_family(), with errors by the delta method.

# The `type` among the definition's outcomes, and its values `at` with their `labels`. `given` has
# the arguments of predict() that may hold those.
chosen_outcome <- function(estimate, type, given = list()) {
  outcomes <- estimate$definition$outcomes
  if (identical(type, "lp") && is.null(outcomes$lp)) type <- "link"
  type <- check_choice(type %||% names(outcomes)[[1]], "type", union(names(outcomes), "link"))
  outcome <- if (type == "link") link_outcome(estimate) else outcomes[[type]]
  given <- given[!vapply(given, is.null, NA)]
  unused <- setdiff(names(given), outcome$argument)
  if (length(unused) > 0) {
    stop_input(name_list(unused), " would be ignored by `type = \"", type, "\"`.")
  }
  if (!is.null(outcome$argument)) {
    at <- outcome$at <- given[[outcome$argument]] %||% outcome$at
    if (!is.numeric(at) || length(at) == 0 || !isTRUE(all(outcome$is_valid(at)))) {
      stop_must_be(outcome$argument, outcome$wanted, at)
    }
    outcome$labels <- as.character(at)
  }
  outcome$type <- type
  if (!is.null(outcome$f)) outcome$pointer <- compiled_rows(outcome$f, "y", estimate$layout)
  outcome
}

# A multinomial model has several.
link_outcome <- function(estimate) {
  names <- main_parts(estimate$layout)
  labels <- estimate$definition$link_labels
  f <- function(y, ...) {
    own <- list(...)[names]
    Reduce(function(found, k) ifelse(y == k, own[[k]], found), seq_along(own)[-1], own[[1]])
  }
  new_outcome(f, if (!is.null(labels)) seq_along(labels), labels)
}

# The values of `y` at which an outcome is computed.
outcome_values <- function(outcome) {
  outcome$at %||% 1
}

# Rows by values: the `fit`, and its `error` if the covariance is given as covariance_factors()
# does.
predicted_rows <- function(design, estimate, outcome, spread = NULL) {
  blocks <- each_predicted_block(design, estimate, function(block) {
    shared <- block_predictors(block, estimate, 1)
    lapply(outcome_values(outcome), function(y) {
      predictors <- at_category(shared, block, estimate, y)
      terms <- outcome_terms(outcome, y, block, estimate, !is.null(spread), predictors)
      squares <- if (!is.null(spread)) along_root(block, estimate, terms[-1], spread$root, y)^2
      list(
        fit = from_device(terms[[1]]),
        error = if (!is.null(spread)) from_device(bare(gpu_gemm(squares, cbind(spread$signs))))
      )
    })
  })
  table <- function(name) {
    columns <- lapply(seq_along(outcome_values(outcome)), function(k) {
      joined(lapply(blocks, function(block) block[[k]][[name]]))
    })
    matrix(unlist(columns), ncol = length(columns))
  }
  list(fit = table("fit"), error = if (!is.null(spread)) sqrt(pmax(table("error"), 0)))
}

# The `predictors` with the thresholds of the category `y`.
at_category <- function(predictors, block, estimate, y) {
  is_cut <- vapply(estimate$predictors, is_cuts, NA)
  replace(
    predictors, is_cut, lapply(estimate$predictors[is_cut], block_predictor, block = block, y = y)
  )
}

family_spread <- function(fit, estimate, vcov) {
  is_plain <- is.null(vcov) && is.null(fit[["errors"]])
  spread <- covariance_factors(fit, estimate, if (!is_plain) covariance_for(fit, vcov), 1)
  replace(spread, "signs", list(rep_len(spread$signs, ncol(spread$root))))
}

# A matrix of rows by an outcome's values, as users get it.
shaped_prediction <- function(values, design, outcome) {
  values[is.nan(values)] <- NA
  if (is.null(outcome$labels)) {
    values <- setNames(values[, 1], row_labels(design$x))
  } else {
    dimnames(values) <- list(row_labels(design$x), outcome$labels)
  }
  napredict(design$na.action, values)
}

likeliest_class <- function(chances, estimate) {
  categories <- colnames(chances)
  is_ordered <- !is.null(Find(is_cuts, estimate$layout$parts))
  classes <- factor(categories[max.col(chances, "first")], categories, ordered = is_ordered)
  setNames(classes, rownames(chances))
}

#' @rdname gpu_family-methods
#' @export
predict.gpu_family_fit <- function(object, newdata = NULL, type = NULL, se.fit = FALSE, ...,
                                   times = NULL, p = NULL, at = NULL, na.action = na.pass,
                                   offset = NULL, vcov = NULL) {
  check_no_dots(...)
  check_flag(se.fit, "se.fit")
  estimate <- family_estimate(object)
  outcome <- chosen_outcome(estimate, type, list(times = times, p = p, at = at))
  if (se.fit && outcome$type == "class") stop_input("A class has no standard error.")
  if (!is.null(newdata) && !all(estimate$is_estimated)) {
    warn_gpubase("input", "prediction from a rank-deficient fit may be misleading")
  }
  design <- prediction_design(object, newdata, offset, na.action)
  spread <- if (se.fit) family_spread(object, estimate, vcov)
  found <- if (is.null(outcome$f)) {
    cox_survival(object, design, outcome$at, spread)
  } else {
    predicted_rows(design, estimate, outcome, spread)
  }
  predicted <- shaped_prediction(found$fit, design, outcome)
  if (outcome$type == "class") {
    return(likeliest_class(predicted, estimate))
  }
  if (se.fit) {
    list(fit = predicted, se.fit = shaped_prediction(found$error, design, outcome))
  } else {
    predicted
  }
}

#' @export
fitted.gpu_family_fit <- function(object, ...) {
  predict(object, ...)
}

#' @rdname gpu_family-methods
#' @export
#' @rawNamespace S3method(residuals, gpu_family_posterior, residuals.gpu_family_fit)
residuals.gpu_family_fit <- function(object, type = NULL, ...) {
  check_no_dots(...)
  model <- local_model(origin_of(object), needs_design = FALSE)
  definition <- definition_of(model$likelihood)
  if (!is.null(definition$residuals)) {
    return(definition$residuals(object, type))
  }
  if (!is.null(object$family$fn) && (
    is.null(object$family$options$mean) || length(model$responses) > 1
  )) {
    stop_input("Your own family has residuals only with a function `mean`, and one response.")
  }
  has_variance <- !is.null(definition$outcomes$variance) && is.null(object$family$fn)
  type <- check_choice(type %||% "response", "type", c("response", if (has_variance) "pearson"))
  padded <- function(x) naresid(object$na.action, x)
  categories <- model$likelihood$shape$categories
  observed <- if (is.null(categories)) {
    model$y
  } else {
    diag(length(categories))[model$y, , drop = FALSE]
  }
  if (!is.null(model$responses$end)) {
    observed[model$responses$status == censorings[["interval"]]] <- NA
  }
  residuals <- padded(observed) - predict(object, type = "response")
  if (type == "response") {
    return(residuals)
  }
  residuals * sqrt((padded(model$weights) %||% 1) / predict(object, type = "variance"))
}

# Rows by draws on the host, or a vector for a maximum.
random_rows <- function(block, estimate) {
  random <- estimate$definition$random %||% stop_input(
    "A Cox model cannot make responses, and your own family needs a function `random` for that."
  )
  rows <- length(block$rows)
  plain <- function(x) if (is_gpu_array(x)) as.vector(from_device(x)) else rep(x, each = rows)
  is_cut <- vapply(estimate$predictors, is_cuts, NA)
  predictors <- lapply(lapply(estimate$predictors[!is_cut], block_predictor, block = block), plain)
  if (any(is_cut)) {
    predictors$cuts <- lapply(utils::head(asplit(estimate$predictors$upper$weights, 1), -1), plain)
  }
  responses <- suppressWarnings(do.call(function(...) random(...), predictors))
  if (length(responses) != rows * NCOL(estimate$parameters)) {
    stop_input("The family's `random` must return one number for each row.")
  }
  matrix(responses, rows)
}

#' @export
#' @rawNamespace S3method(simulate, gpu_family_posterior, simulate.gpu_family_fit)
simulate.gpu_family_fit <- function(object, nsim = 1, seed = NULL, ...) {
  check_no_dots(...)
  check_count(nsim, "nsim", 1)
  design <- prediction_design(object, NULL)
  responses <- with_seed(seed, {
    draws <- coefficient_draws(object)
    chosen <- draws[sample.int(nrow(draws), nsim, nsim > nrow(draws)), , drop = FALSE]
    estimate <- family_estimate(object, t(chosen))
    do.call(rbind, each_predicted_block(design, estimate, \(block) random_rows(block, estimate)))
  })
  categories <- estimate$likelihood$shape$categories
  is_ordered <- !is.null(Find(is_cuts, object$layout$parts))
  as_simulations(object, seed, row_labels(design$x), lapply(seq_len(nsim), function(k) {
    y <- responses[, k]
    if (is.null(categories)) y else factor(categories[y], categories, ordered = is_ordered)
  }))
}
