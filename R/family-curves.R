# Survival curves: those of a Cox model, their plot for any survival model, and survival's form.

# The label of each row's stratum. strata() pads its labels to the widest in the data.
stratum_labels <- function(frame, layout, rows) {
  labels <- lapply(frame[layout$strata], function(x) gsub(" +(,|$)", "\\1", levels(x))[x[rows]])
  found <- do.call(paste, c(unname(labels), sep = ", "))
  replace(found, Reduce(`|`, lapply(labels, is.na)), NA)
}

# The codes of the fit's strata, named by their labels.
known_strata <- function(fit) {
  frame <- origin_of(fit)$frame
  codes <- stratum_codes(frame, fit$layout)
  firsts <- match(sort(unique(codes)), codes)
  setNames(codes[firsts], stratum_labels(frame, fit$layout, firsts))
}

design_strata <- function(fit, design) {
  if (length(fit$layout$strata) == 0) {
    return(rep(1L, nrow(design$x)))
  }
  if (is.null(design$frame)) {
    return(design$strata %||% stratum_codes(origin_of(fit)$frame, fit$layout))
  }
  # The frame of new data has no response.
  labels <- stratum_labels(design$frame, list(strata = fit$layout$strata - 1), TRUE)
  known <- known_strata(fit)
  new <- setdiff(labels, c(names(known), NA))
  if (length(new) > 0) stop_input("`newdata` has strata that the fit lacks: ", name_list(new), ".")
  unname(known[labels])
}

# A part of `x` for each of the `values`, whose places the `codes` are.
split_by_code <- function(x, codes, values) {
  split(x, structure(codes, levels = as.character(seq_along(values)), class = "factor"))
}

# As predicted_rows(), for the cumulative hazard.
cox_hazards <- function(fit, design, times, spread, baseline = cox_baseline(fit)) {
  estimate <- family_estimate(fit)
  strata <- design_strata(fit, design)
  risks <- cox_risks(estimate, design)
  events <- baseline$times
  present <- unique(strata)
  by_stratum <- split_by_code(seq_along(events$values), match(events$strata, present), present)
  # The last event up to each time, or 0.
  last <- do.call(rbind, lapply(by_stratum, function(own) {
    c(0L, own)[findInterval(times, events$values[own]) + 1]
  }))
  last <- unname(last[match(strata, present, incomparables = NA), , drop = FALSE])
  exits <- ifelse(last > 0, 2 * last - 1, length(baseline$hazards))
  hazards <- array(baseline$hazards[exits], dim(last))
  if (is.null(spread)) {
    return(list(fit = risks * hazards))
  }
  map <- estimate$predictors$eta$map %*% spread$root
  x <- do.call(rbind, each_predicted_block(design, estimate, function(block) {
    from_device(gpu_gemm(block$x, map))
  }))
  variances <- vapply(seq_along(times), FUN.VALUE = numeric(length(risks)), function(k) {
    moves <- x * hazards[, k] - baseline$drifts[exits[, k], , drop = FALSE] %*% spread$root
    c(0, baseline$variances)[last[, k] + 1] + drop(moves^2 %*% spread$signs)
  })
  list(fit = risks * hazards, error = risks * sqrt(array(variances, dim(last))))
}

cox_survival <- function(fit, design, times, spread) {
  hazards <- cox_hazards(fit, design, times, spread)
  survival <- exp(-hazards$fit)
  list(fit = survival, error = if (!is.null(spread)) survival * hazards$error)
}

given_response <- function(model) {
  if (is.null(model$frame)) model$inputs$y else model$frame[[1]]
}

# The rows of `newdata`, or else one with the mean of each column for each stratum.
curve_design <- function(fit, newdata) {
  if (is.null(definition_of(origin_of(fit)$estimate$likelihood)$outcomes$survival)) {
    stop_input("Only a survival model has curves to plot. Plot its `predict()` or `gpu_effects()`.")
  }
  if (!is.null(newdata)) {
    return(prediction_design(fit, newdata))
  }
  model <- local_model(origin_of(fit))
  sums <- function(block) from_device(colSums(weighted(block, block$x)))
  total <- sum(model$weights %||% model$rows)
  means <- fit$layout$centre %||%
    (Reduce(`+`, each_block(model, family_estimate(fit), sums)) / total)
  strata <- if (length(fit$layout$strata) > 0) known_strata(fit)
  count <- max(1, length(strata))
  x <- matrix(means, count, length(means), byrow = TRUE, list(names(strata), NULL))
  list(
    x = with_intercept(x, FALSE, fit$layout$names), strata = unname(strata),
    offset = if (!is.null(model$offset)) rep(mean(model$offset), count)
  )
}

#' @rdname gpu_family-methods
#' @export
plot.gpu_family_fit <- function(x, newdata = NULL, ..., times = NULL, legend = TRUE) {
  design <- curve_design(x, newdata)
  estimate <- family_estimate(x)
  is_cox <- is.null(estimate$definition$outcomes$survival$f)
  if (is.null(times)) {
    observed <- sort(unique(local_model(origin_of(x), needs_design = FALSE)$y))
    times <- if (is_cox) {
      observed[spread_rows(length(observed), 2000)]
    } else {
      1:200 / 200 * max(list(...)[["xlim"]] %||% observed)
    }
    times <- c(0, times[times > 0])
  }
  outcome <- chosen_outcome(estimate, "survival", list(times = times))
  found <- if (is_cox) {
    cox_survival(x, design, times, NULL)
  } else {
    predicted_rows(design, estimate, outcome)
  }
  curves <- shaped_prediction(found$fit, design, outcome)
  style <- utils::modifyList(list(
    type = if (is_cox) "s" else "l", lty = 1, col = grDevices::hcl.colors(nrow(curves), "Dark 3"),
    ylim = 0:1, xlab = "Time", ylab = "Survival"
  ), list(...))
  do.call(graphics::matplot, c(list(quote(times), quote(t(curves))), style))
  if (isTRUE(legend)) legend <- if (nrow(curves) %in% 2:12) rownames(curves)
  if (is.character(legend)) {
    graphics::legend("topright", legend, col = style$col, lty = style$lty, bty = "n")
  }
  invisible(curves)
}

# nolint start: object_name_linter.

#' @exportS3Method survival::survfit
survfit.gpu_family_fit <- function(formula, newdata = NULL, conf.int = 0.95, ...) {
  # nolint end
  check_no_dots(...)
  fit <- formula
  if (fit$family$family != "cox") {
    stop_input("`survfit()` takes a Cox model. Use `predict(type = \"survival\")` or `plot()`.")
  }
  design <- curve_design(fit, newdata)
  strata <- design_strata(fit, design)
  if (anyNA(strata)) stop_input("`newdata` has rows without a stratum.")
  model <- local_model(origin_of(fit))
  present <- unique(strata)
  codes <- match(stratum_codes(model$frame, fit$layout) %||% rep(1L, model$rows), present)
  counts <- lapply(split_by_code(seq_len(model$rows), codes, present), function(rows) {
    survival::survfit(
      given_response(model)[rows] ~ 1, weights = model$weights[rows], se.fit = FALSE
    )
  })[match(strata, present)]
  times <- sort(unique(unlist(lapply(counts, `[[`, "time"))))
  hazards <- cox_hazards(fit, design, times, family_spread(fit, family_estimate(fit), NULL))
  has_strata <- length(fit$layout$strata) > 0
  if (!has_strata) counts <- counts[1]
  of_curves <- function(name) unlist(lapply(counts, `[[`, name), use.names = FALSE)
  sizes <- setNames(lengths(lapply(counts, `[[`, "time")), row_labels(design$x)[has_strata])
  along <- function(values) {
    if (has_strata) {
      return(values[cbind(rep(seq_along(sizes), sizes), match(of_curves("time"), times))])
    }
    drop(`colnames<-`(t(values), row_labels(design$x)))
  }
  hazard <- along(hazards$fit)
  error <- along(hazards$error)
  reach <- qnorm(interval_ends(conf.int)[[2]]) * error
  structure(class = "survfit", c(
    sapply(c("n", "time", "n.risk", "n.event", "n.censor"), of_curves, simplify = FALSE),
    if (has_strata) list(strata = sizes),
    list(
      surv = exp(-hazard), cumhaz = hazard, std.err = error, logse = TRUE, std.chaz = error,
      lower = exp(-hazard - reach), upper = pmin(exp(reach - hazard), 1), conf.type = "log",
      conf.int = conf.int, type = counts[[1]]$type, call = match.call()
    )
  ))
}
