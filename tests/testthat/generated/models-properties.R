# Properties of a fit that need no reference.

property_faults <- function(case, fit) {
  c(own_rows_faults(case, fit), repeated_rows_faults(case, fit), later_change_faults(case))
}

own_rows_faults <- function(case, fit) {
  if ("subset" %in% names(case$arguments)) {
    return(NULL)
  }
  predicted <- attempt(predict(fit, case$home$d, "response"))
  found <- if (predicted$has_failed) {
    conditionMessage(predicted$value)
  } else {
    kept <- setdiff(seq_len(nrow(case$data)), fit$na.action)
    difference(unname(predicted$value[kept]), unname(fit$fitted.values), 1e-9)
  }
  if (!is.null(found)) paste("Predictions for its own rows are not its fitted values:", found)
}

# Whether the formula's value for a row depends on other rows.
depends_on_rows <- function(case) {
  grepl("mean|scale|poly|splines|sd\\(|rank\\(|median", case$arguments[["formula"]])
}

repeated_rows_faults <- function(case, fit) {
  has_counts <- identical(unname(case$arguments["weights"]), "times")
  if (!has_counts || "subset" %in% names(case$arguments) || depends_on_rows(case)) {
    return(NULL)
  }
  repeated <- case$data[rep(seq_len(nrow(case$data)), case$data$times), ]
  case$home <- list2env(list(d = repeated), parent = globalenv())
  results <- function(m) {
    list(coef(m), deviance(m), m$null.deviance, vcov(m, dispersion = 1), vcov(m, cluster = ~site))
  }
  found <- difference(results(fit_case(case, weights = "NULL")$value), results(fit))
  if (!is.null(found)) paste("Weights are not repeated rows:", found)
}

later_changes <- c(
  "d <- NULL", "d$x <- 100 * d$x; d$z <- rev(d$z); d$y <- rev(d$y)",
  "for (name in names(d)) d[[name]] <- rev(d[[name]])",
  if (is_installed("data.table")) {
    c(
      "data.table::setorderv(d, \"big\")", "data.table::set(d, 1:40, \"y\", d$y[41:80])",
      "for (name in c(\"x\", \"z\")) data.table::set(d, 1:40, name, d[[name]][41:80])"
    )
  }
)

later_calls <- alist(
  fitted(m), residuals(m), hatvalues(m), AIC(m), vcov(m, type = "HC1"), vcov(m, cluster = ~site),
  drop1(m), add1(m, ~ . + times), predict(m, new), as.matrix(model.matrix(m)), model.frame(m),
  confint(m, 1), 1 * summary(m)$deviance.resid
)

# One fit is read before its data change, and its twin after.
later_change_faults <- function(case) {
  change <- one_of(later_changes)
  calls <- some_of(later_calls, 4)
  read_all <- function(must_change) {
    copy <- unserialize(serialize(case$home$d, NULL))
    case$home <- list2env(list(d = copy, new = case$data[1:20, ]), parent = globalenv())
    fit <- fit_case(case)$value
    if (must_change) attempt(eval(str2expression(change), case$home))
    lapply(calls, function(call) attempt(eval(call, list(m = fit), case$home)))
  }
  unlist(Map(function(call, before, after) {
    found <- if (!before$has_failed && !after$has_failed) difference(after$value, before$value)
    if (!is.null(found)) paste0("After `", change, "`, ", deparse1(call), " changed: ", found)
  }, calls, read_all(FALSE), read_all(TRUE)))
}
