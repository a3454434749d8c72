# The baseline hazard of a Cox model, and the residuals that follow from it.

# The core's Baseline, with the `times` of event_times().
cox_baseline <- function(fit, model = local_model(origin_of(fit))) {
  estimate <- family_estimate(fit)
  model$times <- event_times(model, fit$layout)
  bases <- plain_bases(fit$layout, rep(TRUE, length(fit$coefficients)))
  device <- block_device(model, estimate$device)
  definition <- estimate$definition
  found <- with_family_objective(model, definition, fit$layout, bases, device, function(objective) {
    cpp_baseline(objective$pointer, estimate$parameters)
  })
  c(found, list(times = model$times))
}

# The rows of a table by exit, less those at the entries.
while_at_risk <- function(table, times, rows) {
  at_exit <- table[times$exits[rows] + 1L, , drop = FALSE]
  if (is.null(times$entries)) {
    at_exit
  } else {
    at_exit - table[2L * times$entries[rows] + 1L, , drop = FALSE]
  }
}

# A function of a block, which gives its weighted score residuals.
cox_scores <- function(fit) {
  baseline <- cox_baseline(fit)
  times <- baseline$times
  predictor <- family_estimate(fit)$predictors$eta
  tables <- NULL
  function(block) {
    tables <<- tables %||% lapply(
      list(baseline$drifts, rbind(baseline$centres, 0)), as_block_array, block = block
    )
    rows <- block$rows
    x <- gpu_gemm(block$x, predictor$map)
    exposure <- drop(while_at_risk(cbind(baseline$hazards), times, rows))
    exits <- times$exits[rows]
    observed <- (x - tables[[2]][exits %/% 2L + 1L, , drop = FALSE]) * (exits %% 2L)
    expected <- x * exposure - while_at_risk(tables[[1]], times, rows)
    weighted(block, observed - expected * exp(block_predictor(block, predictor)))
  }
}

cox_risks <- function(estimate, design) {
  predicted_rows(design, estimate, chosen_outcome(estimate, "risk"))$fit[, 1]
}

cox_residuals <- function(fit, type) {
  types <- c("martingale", "deviance", "score", "dfbeta", "schoenfeld", "scaledsch")
  type <- check_choice(type %||% "martingale", "type", types)
  if (type %in% c("schoenfeld", "scaledsch")) {
    return(schoenfeld_residuals(fit, type == "scaledsch"))
  }
  if (type %in% c("score", "dfbeta")) {
    scores <- estfun.gpu_family_fit(fit)
    if (type == "dfbeta") {
      return(scores %*% vcov(fit, complete = FALSE, type = "model"))
    }
    return(scores / naresid(fit$na.action, fit_rows(fit)$weights))
  }
  model <- local_model(origin_of(fit))
  baseline <- cox_baseline(fit, model)
  risks <- cox_risks(family_estimate(fit), prediction_design(fit, NULL))
  expected <- risks * drop(while_at_risk(cbind(baseline$hazards), baseline$times, seq_along(risks)))
  status <- model$responses$status
  residuals <- status - expected
  if (type == "deviance") {
    residuals <- sign(residuals) * sqrt(-2 * (residuals + ifelse(status == 0, 0, log(expected))))
  }
  naresid(fit$na.action, setNames(residuals, row_labels(model$x)))
}

# A row for each event, in the order of their strata and times.
schoenfeld_residuals <- function(fit, is_scaled) {
  model <- local_model(origin_of(fit))
  baseline <- cox_baseline(fit, model)
  exits <- baseline$times$exits
  estimate <- family_estimate(fit)
  x <- do.call(rbind, each_block_freed(model, estimate, function(block) {
    centred <- from_device(gpu_gemm(block$x, estimate$predictors$eta$map))
    centred[exits[block$rows] %% 2L == 1, , drop = FALSE]
  }))
  at <- exits[exits %% 2L == 1] %/% 2L + 1L
  own <- estimate$is_estimated
  residuals <- (x - baseline$centres[at, , drop = FALSE])[order(at), own, drop = FALSE]
  if (is_scaled) {
    scaled <- length(at) * residuals %*% vcov(fit, complete = FALSE, type = "model")
    residuals <- sweep(scaled, 2, fit$coefficients[own], "+")
  }
  `dimnames<-`(residuals, list(baseline$times$values[sort(at)], names(fit$coefficients)[own]))
}
