# The methods of the loo package. Their results have the form of that package's own.

# A row for each row with weight, of what the function named `summary` gives for draws by rows.
pointwise_rows <- function(model, estimate, summary, ...) {
  do.call(rbind, each_block_freed(model, estimate, function(block) {
    # A tail that cannot be fitted makes NaNs, which the results allow for.
    table <- suppressWarnings(
      get(summary, topenv())(t(log_likelihoods(block, estimate)), ...),
      classes = "gpubase_input_warning"
    )
    if (is.null(block$weights)) table else table[from_device(block$weights) > 0, , drop = FALSE]
  }))
}

pointwise_table <- function(fit, summary, ...) {
  estimate <- draws_estimate(fit)
  if (is_prior_only(fit)) stop_input("This needs a posterior, and not only the prior.")
  if (ncol(estimate$coefficients) < 2) stop_input("This needs at least two draws.")
  with_model(origin_of(fit), function(model) {
    do.call(rbind, unname(each_part(model, "pointwise_rows", estimate, summary, ...)))
  })
}

as_loo <- function(fit, pointwise, totalled, class, ...) {
  kept <- pointwise[, totalled, drop = FALSE]
  estimates <- cbind(Estimate = colSums(kept), SE = sqrt(nrow(kept) * diag(var(kept))))
  structure(
    c(
      list(estimates = estimates, pointwise = pointwise, ...),
      setNames(as.list(estimates), c(totalled, paste0("se_", totalled)))
    ),
    dims = c(draw_count(fit$sampling), nrow(pointwise)), class = c(class, "loo")
  )
}

#' @exportS3Method loo::loo
loo.gpu_posterior <- function(x, ..., cores = getOption("mc.cores", 1)) {
  table <- pointwise_table(x, "leave_one_out", x$sampling$chains)
  # Such as `save_psis`, which needs all the weights in R anyway.
  if (...length() > 0) {
    unknown <- setdiff(...names(), c("save_psis", "is_method", "r_eff"))
    if (length(unknown) > 0) warn_gpubase("input", name_list(unknown), " is ignored.")
    used <- log_lik.gpu_posterior(x)[, fit_rows(x)$weights > 0, drop = FALSE]
    in_r <- function(..., r_eff = table[, "r_eff"]) {
      loo::loo(used, ..., r_eff = r_eff, cores = cores)
    }
    return(in_r(...))
  }
  shapes <- table[, "influence_pareto_k"]
  if (any(shapes > 0.7)) {
    warn_gpubase(
      "convergence", whole_number(sum(shapes > 0.7)), " of ", whole_number(length(shapes)),
      " rows have a Pareto k above 0.7, so the estimate may be biased. `loo::kfold()` does not ",
      "depend on that."
    )
  }
  as_loo(
    x, table[, 1:5, drop = FALSE], c("elpd_loo", "p_loo", "looic"),
    c("psis_loo", "importance_sampling_loo"), psis_object = NULL,
    diagnostics = list(pareto_k = shapes, n_eff = table[, "n_eff"], r_eff = table[, "r_eff"])
  )
}

widely_applicable <- function(log_likelihoods) {
  count <- nrow(log_likelihoods)
  means <- spread_down(down_columns(log_likelihoods, "mean"), count, log_likelihoods)
  penalty <- from_device(down_columns((log_likelihoods - means)^2)) / (count - 1)
  elpd <- mean_likelihoods(log_likelihoods)$log_mean - penalty
  cbind(elpd_waic = elpd, p_waic = penalty, waic = -2 * elpd)
}

#' @exportS3Method loo::waic
waic.gpu_posterior <- function(x, ...) {
  check_no_dots(...)
  table <- pointwise_table(x, "widely_applicable")
  large <- sum(table[, "p_waic"] > 0.4)
  if (large > 0) {
    warn_gpubase(
      "convergence", whole_number(large), " of ", whole_number(nrow(table)),
      " rows have a `p_waic` above 0.4, so the estimate may be biased. Use `loo::loo()`."
    )
  }
  as_loo(x, table, colnames(table), "waic")
}

predictive_densities <- function(log_likelihoods) {
  cbind(mean_likelihoods(log_likelihoods)$log_mean)
}

# Each fold is left out by its weights, so that all fits have the same columns and priors.
#' @exportS3Method loo::kfold
kfold.gpu_posterior <- function(x, K = 10, ..., folds = NULL) {
  check_no_dots(...)
  origin <- origin_of(x)
  model <- local_model(origin)
  weights <- unname(fit_rows(x)$weights)
  used <- which(weights > 0)
  if (is.null(folds)) {
    check_count(K, "K", 2, length(used))
    folds <- replace(numeric(model$rows), used, sample(rep_len(seq_len(K), length(used))))
  }
  is_complete <- is.atomic(folds) && length(folds) == model$rows && !anyNA(folds)
  if (!is_complete || length(unique(folds[used])) < 2) {
    stop_input(
      "`folds` must put each of the ", whole_number(model$rows), " rows in one of several folds."
    )
  }
  elpd <- within <- pointwise_table(x, "predictive_densities")[, 1]
  settings <- list(
    method = x[["method"]] %||% "nuts", precision = x$sampling$precision %||% "auto",
    sampling = utils::modifyList(list(metric = "dense", thin = 1), x$sampling)
  )
  for (fold in unique(folds[used])) {
    training <- replace(model, "weights", list(weights * (folds != fold)))
    refit <- refit_posterior(x, training, settings)
    estimate <- draws_estimate(x, draws = as.matrix.gpu_posterior(refit))
    left_out <- replace(model, "weights", list(weights * (folds == fold)))
    elpd[folds[used] == fold] <- pointwise_rows(left_out, estimate, "predictive_densities")
  }
  table <- cbind(elpd_kfold = elpd, p_kfold = within - elpd, kfoldic = -2 * elpd)
  structure(as_loo(x, table, colnames(table), "kfold"), K = length(unique(folds[used])))
}

# Under the same priors.
refit_posterior <- function(fit, model, settings) {
  UseMethod("refit_posterior")
}

#' @export
refit_posterior.default <- function(fit, model, settings) {
  with_data(model, refit_device(origin_of(fit)), function(data) {
    draw_posterior(posterior_target(data, response_totals(data), fit$prior), data, settings)
  }, fit_demands(settings, !is.null(model$groups)))
}

#' @exportS3Method loo::loo_compare
loo_compare.gpu_posterior <- function(x, ...) {
  names <- vapply(as.list(substitute(list(x, ...)))[-1], deparse1, "")
  names <- ifelse(nzchar(names(names) %||% character(length(names))), names(names), names)
  results <- lapply(list(x, ...), function(fit) if (is_posterior(fit)) loo::loo(fit) else fit)
  as_input_error(loo::loo_compare(setNames(results, names)), "`loo_compare()`")
}
