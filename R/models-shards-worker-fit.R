# A worker's steps in a fit, in the order that R/models-shards-fit.R asks for them.

# Parts without rows have no say, as in rbind().
frames_of <- function(reference) {
  for_each_part(Filter(NROW, parts_of(reference)), function(part) {
    if (!is.data.frame(part)) stop_must_be("load(part)", "a data frame for a formula", part)
    part
  })
}

# For each part, its column names, and the kinds and levels of those among `wanted`.
describe_columns <- function(reference, wanted) {
  kind_of <- function(x) {
    kind <- c(oldClass(x) %||% typeof(x), attr(x, "units"), setdiff(attr(x, "tzone"), ""))
    if (!is.logical(x) || !all(is.na(x))) paste(kind, collapse = " ")
  }
  lapply(frames_of(reference), function(data) {
    used <- as.list(data)[names(data) %in% wanted | "." %in% wanted]
    list(
      names = names(data), kinds = lapply(used, kind_of),
      levels = lapply(Filter(is.factor, used), levels)
    )
  })
}

# The part's columns as they would be in the joined data.
as_joined <- function(data, joined) {
  for (name in names(joined$types)) storage.mode(data[[name]]) <- joined$types[[name]]
  with_levels(data, joined$levels)
}

with_levels <- function(data, levels) {
  for (name in names(levels)) {
    x <- data[[name]]
    if ((is.factor(x) || is.character(x)) && !identical(levels(x), levels[[name]])) {
      data[[name]] <- factor(x, levels[[name]], exclude = if (!anyNA(levels[[name]])) NA)
    }
  }
  data
}

distinct_values <- function(reference, joined, expr) {
  for_each_part(frames_of(reference), function(data) {
    unique(eval(expr, as_joined(data, joined), asNamespace("stats")))
  })
}

# `extras` has the expressions for `subset`, `weights` and `offset`.
make_frames <- function(reference, joined, terms, extras, action) {
  frames <- for_each_part(frames_of(reference), function(data) {
    data <- as_joined(data, joined)
    values <- list(terms = terms, data = data, action = without_needless_copy(action))
    if (!is.logical(eval(extras$subset %||% TRUE, data, environment(terms)))) {
      stop_input("`subset` must be logical, since positions do not say which part they are in.")
    }
    request <- quote(stats::model.frame(terms, data, na.action = action))
    eval(as.call(c(as.list(request), extras)), values, baseenv())
  })
  state <- state_of(reference$id)
  state$frames <- Filter(nrow, frames)
  lapply(state$frames, function(frame) {
    discrete <- Filter(function(x) is.factor(x) || is.character(x), as.list(frame))
    list(
      classes = attr(attr(frame, "terms"), "dataClasses"), levels = lapply(discrete, levels),
      used = lapply(discrete, function(x) as.character(unique(x)))
    )
  })
}

make_formula_models <- function(id, levels, contrasts, default_contrasts, likelihood) {
  old <- options(contrasts = default_contrasts)
  on.exit(options(old))
  state <- state_of(id)
  keep_models(state, for_each_part(state$frames, function(frame) {
    model <- formula_model(with_levels(frame, levels), contrasts, FALSE, likelihood)
    if (!identical(model$likelihood$codes, likelihood$codes)) {
      stop_input("y values must be positive.")
    }
    with_claim(model, cpp_new_claim())
  }))
}

# `references` are for x, y, weights and offset, or NULL. `classes` are the levels of a factor y.
make_matrix_models <- function(references, intercept, classes, likelihood) {
  inputs <- lapply(references, function(reference) {
    if (is.null(reference)) list(NULL) else parts_of(reference)
  })
  models <- for_each_part(inputs$x, function(x, y, weights, offset) {
    if (is.factor(y)) y <- factor(y, classes)
    if (NROW(x) > 0) matrix_model(x, y, intercept, weights, offset, likelihood)
  }, inputs$y, inputs$weights, inputs$offset)
  keep_models(state_of(references$x$id), Filter(Negate(is.null), models))
}

response_levels <- function(reference) {
  lapply(parts_of(reference), function(y) list(levels = if (is.factor(y)) list(y = levels(y))))
}

# Returns each model without its rows.
keep_models <- function(state, models) {
  state$models <- models
  lapply(models, function(model) {
    if (!is.null(model$trials)) warn_fractional(model)
    x <- model$x
    columns <- if (is_matrix(x)) matrix(0, 0, ncol(x), dimnames = list(NULL, colnames(x)))
    if (!is.null(model$kept$terms)) attr(columns, "assign") <- attr(x, "assign")
    none <- function(x) if (!is.null(x)) numeric()
    list(
      x = columns %||% numeric(),
      weights = none(model$weights), offset = none(model$offset), trials = none(model$trials),
      contrasts = model$kept$contrasts, xlevels = model$kept$xlevels
    )
  })
}

# With a `step`, the rows are those of its least squares.
place_models <- function(id, device, step) {
  state <- state_of(id)
  models <- if (is.null(step)) {
    state$models
  } else {
    lapply(state$models, working_model, here(step$estimate))
  }
  inputs <- lapply(unname(models), core_inputs)
  if (!is.null(state$rows)) cpp_model_release_rows(state$rows)
  if (length(device) <= 1) device <- cpp_model_device(inputs, logistic$codes, device, 0, 0, FALSE)
  state$rows <- cpp_model_rows(inputs, device)
  list(devices = device, rows = sum(vapply(state$models, `[[`, 0, "rows")))
}

answer_query <- function(id, query) {
  state <- state_of(id)
  answer <- cpp_model_answer(state$rows, query)
  if (!is.null(answer$unusable)) {
    for_each_part(state$models[answer$part], function(model) stop_unusable(answer, model))
  }
  answer
}

# An estimate for this worker's own device.
here <- function(x) {
  if (is.list(x) && !is.null(x[["likelihood"]])) x$device <- NULL
  x
}

run_on_models <- function(id, task, arguments) {
  for_each_part(state_of(id)$models, function(model) {
    do.call(task, c(list(model), lapply(arguments, here)), quote = TRUE, envir = topenv())
  })
}

release_models <- function(id) {
  state <- state_of(id)
  if (!is.null(state$rows)) cpp_model_release_rows(state$rows)
  state$rows <- state$models <- state$frames <- NULL
}
