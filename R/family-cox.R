# Cox's model. Its likelihood is no sum over rows, so it has scores of its own, and the objective
# that is in src/models/predictors/cox.h.

cox_kind <- list(
  links = "log", specials = c("strata", "cluster"), is_centred = TRUE,
  options = list(ties = function(ties) {
    check_choice(ties %||% "efron", "ties", c("efron", "breslow"))
  }),
  response = function(y, is_used, shape) {
    columns <- surv_columns(y, c("right", "counting"), "right censoring, or start and stop times")
    columns <- list(
      time = columns$stop %||% columns$time, status = columns$status, start = columns$start
    )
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

cox_objective <- function(model, definition, layout, bases, device) {
  times <- model$times %||% event_times(model, layout)
  weights <- model$weights %||% rep(1, model$rows)
  offset <- if (is.null(model$offset)) numeric(model$rows) else model$offset - layout$shift
  vectors <- list(weights, offset, weights * (times$exits %% 2L), times$exits, times$entries)
  description <- list(
    design = claimed_design(model),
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
      direction <- as.double(seq_len(size) == j)
      if (length(kept) > 0) direction[kept] <- -backsolve(root, along)
      null <- cbind(null, without_rounding(basis$rotation %*% direction, setup$data))
    } else {
      root <- rbind(cbind(root, along), c(numeric(length(kept)), sqrt(rest)))
      kept <- c(kept, j)
    }
  }
  list(columns = basis$kept[!seq_len(size) %in% kept], null = null)
}

# As coxph(), it takes weights that are not whole numbers for sampling weights.
finish_cox <- function(fit, weights) {
  if (is.null(fit[["errors"]]) && any(weights != round(weights %||% 0))) {
    fit$vcov <- vcov(fit, type = "HC0")
    fit$errors <- "robust, since the weights are not whole numbers"
  }
  fit
}
