# Whether independent proposals will do. It is decided before any draw is made, because a run that
# has missed a long tail looks well.

pilot_draws <- 500
# With fewer accepted, the default draws would too often be too few.
least_acceptance <- 0.75
# At so many deviations from the mode, the log posterior may be so far above the normal's. A factor
# level with about twenty events is just within that.
probe_distances <- c(3, 4, 6)
most_excess <- c(1, 2, 6)

# NULL if they will, and else the reason for NUTS.
objection_to_proposals <- function(target, normal, seed) {
  if (!normal$is_mode) {
    return("no mode of the posterior was found inside the link's valid range")
  }
  if (!is.null(normal$rival)) {
    return("the posterior has more than one mode")
  }
  pilot <- cpp_sample_independently(
    target, normal, list(chains = 1, draws = pilot_draws, seed = seed), TRUE
  )
  acceptance <- mean(matrix(pilot$records, pilot_draws)[, pilot$record_names == "accept_stat__"])
  if (acceptance < least_acceptance) {
    return(sprintf(
      "the posterior is far from normal: a pilot accepted only %.0f%% of its proposals",
      100 * acceptance
    ))
  }
  excess <- tail_excess(target, normal)
  if (any(excess > 1)) {
    own <- excess[seq_along(target$names)]
    paste(
      "the posterior has a long tail along",
      if (any(own > 1)) name_list(target$names[own > 1], 3) else "a combination of its parameters"
    )
  }
}

# For each parameter, and then each principal axis of their correlations, the greatest excess along
# it as a share of what is allowed.
tail_excess <- function(target, normal) {
  size <- length(normal$centre)
  units <- normal$root / sqrt(rowSums(normal$root^2))
  axes <- normal$root %*% cbind(t(units), eigen(crossprod(units), symmetric = TRUE)$vectors)
  steps <- c(-probe_distances, probe_distances)
  unlist(lapply(runs_of(2 * size, 2^20 / size), function(some) {
    moves <- cbind(
      0, axes[, rep(some, each = length(steps)), drop = FALSE] * rep(steps, each = size)
    )
    values <- cpp_log_posterior(target, normal$centre + moves) + drop(normal$tilt %*% moves)
    excess <- matrix((values[-1] - values[[1]] + steps^2 / 2) / most_excess, length(steps))
    do.call(pmax, c(list(-Inf), asplit(excess, 1), na.rm = TRUE))
  }))
}
