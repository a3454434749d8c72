# A replicate is the fit with each unit's rows counted as often as the unit was drawn. Units are
# rows or clusters.

# R draws the counts while they are at most so many. Beyond that the device draws Poisson counts,
# whose total differs from the number of units by far less than a percent.
most_drawn_counts <- 2^23
# With fewer rows, a replicate is far from the fit, and a pass for many saves nothing.
least_rows_together <- 1e4

bootstrap_covariance <- function(fit, groups, replicates) {
  check_count(replicates, "replicates", 2)
  if (length(groups) > 1) stop_input("The bootstrap takes one way of clustering, not several.")
  origin <- origin_of(fit)
  model <- local_model(origin)
  estimate <- estimate_of(fit, origin)
  # Numbered as they come, so that the draws do not depend on the clusters' labels.
  codes <- if (length(groups) > 0) match(groups[[1]], unique(groups[[1]]))
  draws <- draw_counts(codes, model$rows, replicates)
  coefficients <- matrix(NA_real_, length(estimate$coefficients), replicates)
  if (model$rows >= least_rows_together) {
    coefficients <- replicates_together(model, estimate, draws, replicates, fit$dispersion)
  }
  for (k in which(is.na(colSums(coefficients)))) {
    coefficients[, k] <- one_replicate(model, estimate, draws, k, fit$control, refit_device(origin))
  }
  coefficients <- t(coefficients[estimate$is_estimated, , drop = FALSE])
  incomplete <- sum(!complete.cases(coefficients))
  if (incomplete > 0) {
    warn_gpubase(
      "input", incomplete, " of ", replicates,
      " replicates could not estimate every coefficient, and are left out of its covariances."
    )
  }
  covariance <- cov(coefficients, use = "pairwise.complete.obs")
  if (incomplete > 0 && is_indefinite(suppressWarnings(cov2cor(covariance)))) {
    return(positive_part(covariance, "Leaving those out"))
  }
  covariance
}

draw_counts <- function(codes, rows, replicates) {
  units <- if (is.null(codes)) rows else max(codes)
  draw <- function(k) tabulate(sample.int(units, replace = TRUE), units)
  list(
    codes = codes, units = units, seed = sample.int(.Machine$integer.max, 1),
    table = if (as.double(units) * replicates <= most_drawn_counts) {
      vapply(seq_len(replicates), draw, integer(units))
    }
  )
}

# The block's rows by the replicates `chosen`.
block_counts <- function(block, draws, chosen) {
  rows <- length(block$rows)
  numbers <- cpp_array(chosen - 1L, "integer", block$device, NULL)
  units <- if (is.null(draws$codes)) {
    counter(numbers, rows * length(chosen), 1, rows) + (block$rows[[1]] - 1)
  } else {
    cpp_take(
      as_type(block$part_of(draws$codes, "integer"), "index") - 1,
      counter(numbers, rows * length(chosen), 1, rows)
    )
  }
  places <- units +
    as_type(cpp_take(numbers, counter(numbers, rows * length(chosen), rows)), "index") * draws$units
  if (!is.null(draws$table)) {
    return(cpp_take(draws$table, places))
  }
  uniform <- apply_op("runif_double", draws$seed, places)
  Reduce(`+`, lapply(ppois(0:11, 1), function(limit) apply_op("exceeds", uniform, limit)))
}

# Newton's method with the fit's own information for all, so a pass needs only their gradients. A
# replicate that does not settle is NA.
replicates_together <- function(model, estimate, draws, replicates, dispersion) {
  root <- full_root(estimate)
  coefficients <- matrix(estimate$coefficients, nrow(root), replicates)
  gains <- rep(Inf, replicates)
  open <- seq_len(replicates)
  for (turn in 1:12) {
    of_blocks <- each_block_freed(model, estimate, width = length(open), function(block) {
      do.call(cbind, lapply(runs_of(length(open), block$panel), function(some) {
        eta <- predictors(block, coefficients[, open[some], drop = FALSE])
        counts <- block_counts(block, draws, open[some])
        if (!is.null(block$weights)) counts <- counts * block$weights
        scores <- row_quantity(estimate$likelihood, "score", eta, block$y)
        drawn <- with_dims(ifelse(counts > 0, scores * counts, 0), dim(eta))
        from_device(gpu_gemm(block$x, drawn, trans_a = TRUE))
      }))
    })
    steps <- crossprod(root, Reduce(`+`, of_blocks))
    coefficients[, open] <- coefficients[, open] + root %*% steps
    gain <- colSums(steps^2)
    is_lost <- is.na(gain) | gain >= gains[open]
    coefficients[, open[is_lost]] <- NA
    gains[open] <- gain
    # The last step was a hundredth of a standard error, and what is left is far less.
    open <- open[!is_lost & gain > 1e-4 * dispersion]
    if (length(open) == 0) break
  }
  coefficients[, open] <- NA
  coefficients
}

one_replicate <- function(model, estimate, draws, k, control, device) {
  counts <- if (is.null(draws$table)) {
    joined(each_block(model, estimate, function(block) from_device(block_counts(block, draws, k))))
  } else {
    draws$table[draws$codes %||% TRUE, k]
  }
  model$weights <- counts * as.vector(model$weights %||% 1)
  maximum <- tryCatch(
    with_data(model, device, function(data) {
      find_maximum(data, control, ifelse(estimate$is_estimated, NA, 0), estimate$coefficients)
    }),
    gpubase_input_error = function(error) NULL
  )
  replace(NA * estimate$coefficients, maximum$estimated, maximum$coefficients[maximum$estimated])
}
