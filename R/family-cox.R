# Cox's model. Its likelihood is no sum over rows, so it has an objective and scores of its own; see
# src/models/predictors/cox.h.

cox_kind <- list(
  links = "log", specials = c("strata", "cluster"), is_centred = TRUE,
  options = list(ties = function(ties) check_choice(ties %||% "efron", "ties", c("efron", "breslow"))),
  response = function(y, is_used, shape) {
    columns <- surv_columns(y, c("right", "counting"), "right censoring, or start and stop times")
    columns <- list(time = columns$stop %||% columns$time, status = columns$status, start = columns$start)
    columns <- columns[lengths(columns) > 0]
    for (column in columns) checked_numbers(column, is_used, "finite times", is.finite)
    if (!any(columns$status == 1 & is_used)) stop_no_events()
    list(columns = columns)
  },
  define = function(family, shape) {
    lp <- new_outcome(function(y, eta) eta)
    list(
      parts = list(eta = new_part()), starts = function(model, spread) list(),
      outcomes = list(
        lp = lp, risk = new_outcome(function(y, eta) exp(eta)), survival = times_outcome(NULL)
      ),
      prepare = prepare_cox, objective = cox_objective, uninformed = uninformed_columns,
      finish = finish_cox, scores = cox_scores, residuals = cox_residuals
    )
  }
)

# From 1 on, or NULL without strata.
stratum_codes <- function(frame, layout) {
  if (length(layout$strata) > 0) combined_codes(lapply(frame[layout$strata], as.integer))
}

# The distinct times in order. As in coxph(), those that differ only by rounding have one `rank`.
ranked_times <- function(times) {
  values <- sort(unique(times))
  is_new <- c(TRUE, diff(values) > sqrt(.Machine$double.eps) * max(1, mean(abs(values))))
  list(values = values, ranks = cumsum(is_new), firsts = values[is_new])
}

# The times of events as the core takes them, with their `values` and `strata`, and the rows' `exits`
# and `entries`.
event_times <- function(model, layout) {
  y <- model$responses
  is_idle <- if (!is.null(model$weights)) model$weights == 0
  ranked <- ranked_times(c(y$time, y$start))
  count <- length(ranked$firsts)
  strata <- stratum_codes(model$frame, layout)
  key_of <- function(time) {
    ranks <- ranked$ranks[match(time, ranked$values)]
    if (is.null(strata)) ranks else ranks + (strata - 1) * as.double(count)
  }
  ends <- key_of(y$time)
  is_event <- y$status == 1
  is_event[is_idle] <- FALSE
  keys <- if (is.null(strata)) which(tabulate(ends[is_event], count) > 0) else sort(unique(ends[is_event]))
  own_strata <- (keys - 1) %/% count + 1
  # Counted from 0, and the number of times for none.
  last_time <- function(key) {
    found <- if (is.null(strata)) findInterval(seq_len(count), keys)[key] else findInterval(key, keys)
    if (!is.null(strata)) found[c(0, own_strata)[found + 1] != strata] <- 0L
    found[is_idle] <- 0L
    c(length(keys), seq_along(keys) - 1L)[found + 1L]
  }
  last <- last_time(ends)
  starts <- if (!is.null(y$start)) key_of(y$start)
  if (any(starts >= ends & is_event)) stop_input("An event has a start and a stop that differ only by rounding.")
  at <- last[is_event] + 1L
  events <- tabulate(at, length(keys))
  list(
    values = ranked$firsts[(keys - 1) %% count + 1], strata = own_strata,
    starts_stratum = !duplicated(own_strata), events = events,
    weights = if (is.null(is_idle)) events else as.vector(rowsum(model$weights[is_event], at)),
    exits = 2L * last + is_event, entries = if (!is.null(starts)) last_time(starts)
  )
}

cox_objective <- function(model, definition, layout, bases, device) {
  times <- model$times %||% event_times(model, layout)
  weights <- model$weights %||% rep(1, model$rows)
  offset <- if (is.null(model$offset)) numeric(model$rows) else model$offset - layout$shift
  vectors <- list(weights, offset, weights * (times$exits %% 2L), times$exits, times$entries)
  description <- list(
    design = with_claim(list(x = family_design(model)), model$claim)$x,
    rotation = cbind(intercept_basis(layout)$rotation, bases$eta$rotation),
    vectors = lapply(vectors[lengths(vectors) > 0], one_column_design)
  )
  is_efron <- model$likelihood$family$options$ties == "efron"
  cpp_partial_likelihood(description, times, is_efron, device)
}

# As coxph(), it centres the columns that are not indicators, and the offset.
prepare_cox <- function(setup) {
  model <- setup$model
  data <- setup$data
  setup$model$times <- event_times(model, setup$layout)
  setup$events <- sum(setup$model$times$events)
  setup$layout$shift <- mean(model$offset %||% 0)
  if (is.null(setup$layout$centre)) {
    centre <- data$means
    may_indicate <- which(data$sizes == 1)[-1]
    if (!is.null(model$weights) || length(may_indicate) > 0) {
      sums <- Reduce(`+`, each_block_freed(data$model, estimate_at(data, NULL), function(block) {
        some <- block$x[, may_indicate, drop = FALSE]
        c(from_device(colSums(weighted(block, block$x))), from_device(colSums(some != sign(some))))
      }))
      own <- seq_along(centre)
      centre <- replace(sums[own] / data$weight, may_indicate[sums[-own] == 0], 0)
    }
    setup$layout$centre <- centre
  }
  setup
}

# A column that varies in no risk set, such as one that the strata explain, is aliased too. This
# gives those `columns`, and the `null` space that they make.
uninformed_columns <- function(setup) {
  basis <- setup$bases$eta
  size <- length(basis$kept)
  information <- -with_setup_objective(setup, function(objective) {
    cpp_objective_hessian(objective$pointer, numeric(size))
  })
  least <- 1e-10 * sum(setup$model$times$weights)
  kept <- integer()
  root <- matrix(0, 0, 0)
  null <- NULL
  for (j in seq_len(size)) {
    along <- if (length(kept) > 0) backsolve(root, information[kept, j], transpose = TRUE)
    rest <- information[j, j] - sum(along^2)
    if (isTRUE(rest <= least)) {
      direction <- replace(as.double(seq_len(size) == j), kept, if (length(kept) > 0) -backsolve(root, along))
      null <- cbind(null, without_rounding(basis$rotation %*% direction, setup$data))
    } else {
      root <- rbind(cbind(root, along), c(numeric(length(kept)), sqrt(rest)))
      kept <- c(kept, j)
    }
  }
  list(columns = basis$kept[!seq_len(size) %in% kept], null = null)
}

# As coxph(), it takes weights that are not whole numbers for sampling weights.
finish_cox <- function(fit) {
  weights <- local_model(origin_of(fit), needs_design = FALSE)$weights
  if (is.null(fit[["errors"]]) && any(weights != round(weights %||% 0))) {
    fit$vcov <- vcov(fit, type = "HC0")
    fit$errors <- "robust, since the weights are not whole numbers"
  }
  fit
}

# The core's Baseline, with the `times` of event_times().
cox_baseline <- function(fit, model = local_model(origin_of(fit))) {
  estimate <- family_estimate(fit)
  model$times <- event_times(model, fit$layout)
  bases <- plain_bases(fit$layout, rep(TRUE, length(fit$coefficients)))
  device <- block_device(model, estimate$device)
  found <- with_family_objective(model, estimate$definition, fit$layout, bases, device, \(objective) {
    cpp_baseline(objective$pointer, estimate$parameters)
  })
  c(found, list(times = model$times))
}

# The rows of a table by exit, less those at the entries.
while_at_risk <- function(table, times, rows) {
  at_exit <- table[times$exits[rows] + 1L, , drop = FALSE]
  if (is.null(times$entries)) at_exit else at_exit - table[2L * times$entries[rows] + 1L, , drop = FALSE]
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
    observed <- (x - tables[[2]][times$exits[rows] %/% 2L + 1L, , drop = FALSE]) * (times$exits[rows] %% 2L)
    expected <- x * exposure - while_at_risk(tables[[1]], times, rows)
    weighted(block, observed - expected * exp(block_predictor(block, predictor)))
  }
}

cox_risks <- function(estimate, design) {
  predicted_rows(design, estimate, chosen_outcome(estimate, "risk"))$fit[, 1]
}

cox_residuals <- function(fit, type) {
  type <- check_choice(type %||% "martingale", "type", c("martingale", "deviance", "score", "dfbeta"))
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
