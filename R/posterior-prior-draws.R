# Independent draws from the priors of resolve_priors(), in the form of a sampler's run.
draw_prior <- function(prior, groups, sampling) {
  auxiliary <- prior[["auxiliary"]]
  if (any(is.infinite(c(prior$scale, auxiliary$scale[auxiliary$rate == 0])))) stop_flat_prior()
  count <- draw_count(sampling)
  size <- length(prior$location)
  each <- size + 1 + length(group_names(groups, sampling$keep_levels))
  uniforms <- matrix(cpp_seeded_uniforms(sampling$seed, count * each), each)
  standard <- qt(uniforms[seq_len(size), , drop = FALSE], prior$df)
  draws <- prior$location + prior$scale * standard
  log_prior <- colSums(dt(standard, prior$df, log = TRUE))
  if (prior$centred > 0) {
    others <- replace(prior$centre, prior$centred, 0)
    draws[prior$centred, ] <- draws[prior$centred, ] - drop(others %*% draws)
  }
  if (!is.null(auxiliary)) {
    positive <- draw_positive(auxiliary, uniforms[size + 1, ])
    draws <- rbind(draws, positive$values)
    log_prior <- log_prior + positive$log_prior
  }
  if (!is.null(groups)) {
    own <- draw_groups(
      prior$sd, groups, sampling$keep_levels, uniforms[-(0:size + 1), , drop = FALSE]
    )
    draws <- rbind(draws, own$values)
    log_prior <- log_prior + own$log_prior
  }
  list(draws = t(draws), records = log_prior, record_names = "lp__", algorithm = "prior")
}

stop_flat_prior <- function() {
  stop_input("A flat prior cannot be sampled. With `prior_only = TRUE`, give each a finite scale.")
}

draw_positive <- function(prior, uniforms) {
  if (isTRUE(prior$rate > 0)) {
    return(list(values = -log(uniforms) / prior$rate, log_prior = log(uniforms)))
  }
  above_zero <- pt(prior$location / prior$scale, prior$df, log.p = TRUE)
  standard <- qt(log(uniforms) + above_zero, prior$df, lower.tail = FALSE, log.p = TRUE)
  list(
    values = prior$location + prior$scale * standard,
    log_prior = dt(standard, prior$df, log = TRUE)
  )
}

# A row of `values` for each of group_names(), from a row of uniforms each. The log prior is that of
# the deviations.
draw_groups <- function(prior, groups, keeps_levels, uniforms) {
  groups <- with_draw_places(groups, 0, keeps_levels)
  widths <- group_widths(groups)
  sd_places <- unlist(Map(utils::head, lapply(groups, `[[`, "covariance_places"), widths))
  sds <- draw_positive(prior, uniforms[sd_places, , drop = FALSE])
  values <- uniforms
  values[sd_places, ] <- sds$values
  for (group in groups) {
    own <- seq_along(group$columns)
    at <- group$covariance_places
    values[c(at[-own], group$effect_places), ] <- apply(values, 2, function(draw) {
      root <- lkj_root(draw[at[-own]], length(own))
      standard <- matrix(qnorm(draw[group$effect_places]), length(own))
      c(tcrossprod(root)[column_pairs(length(own))], draw[at[own]] * root %*% standard)
    })
  }
  list(values = values, log_prior = colSums(sds$log_prior))
}

# The Cholesky factor of a correlation matrix from LKJ(2), as in src/models/groups/group_term.cpp.
lkj_root <- function(uniforms, size) {
  pairs <- column_pairs(size)
  shapes <- 2 + (size - 1 - pairs[, 2]) / 2
  partial <- replace(diag(size), pairs, 2 * qbeta(uniforms, shapes, shapes) - 1)
  rest <- cbind(1, sqrt(1 - partial^2))[, seq_len(size), drop = FALSE]
  partial * t(apply(rest, 1, cumprod))
}
