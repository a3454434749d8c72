# Where NUTS starts on a multilevel model, and with which metric. They come from Newton's method on
# the Laplace approximation. A state has the `own` free parameters, and for each group its
# `effects`, its deviations and correlations as `reports`, and the free numbers of those
# `correlations`.

multilevel_start <- function(target, data, design, normal) {
  groups <- data$model$groups
  priors <- target$prior$sd
  tiers <- level_tiers(groups)
  target$groups <- list(design = design, keeps_levels = TRUE, anchor = NULL)
  first_sd <- lapply(consecutive(group_widths(groups)), function(at) {
    pmin(priors$unit[at], pmax(priors$location[at], 0) + priors$scale[at]) / 2
  })
  state <- list(
    own = normal$centre, effects = lapply(groups, function(group) numeric(effect_count(group))),
    correlations = lapply(first_sd, function(sd) numeric(choose(length(sd), 2))),
    reports = lapply(first_sd, function(sd) c(sd, numeric(choose(length(sd), 2))))
  )
  for (turn in 1:30) {
    frozen <- target$groups$frozen <- frozen_levels(target, data, tiers, state)
    scales <- free_scales(frozen, state)
    rest <- length(data$names) - frozen$shared
    centre <- c(numeric(rest), scales$values, numeric(length(frozen$pulls)))
    places <- rest + seq_along(scales$values)
    shape <- dense_shape(target, centre, places, scales$reaches)
    step <- c(shape$root %*% shape$whitened, shape$gradient[-seq_len(nrow(shape$root))])
    if (sum(shape$whitened^2) + sum(step[-seq_len(nrow(shape$root))]^2) < 1 || turn == 30) break
    step[places] <- step[places] / max(1, abs(step[places]) / scales$reaches)
    points <- centre + outer(step, c(0, 2^-c(0:4, 6, 9)))
    best <- which.max(cpp_posterior_gradient(target, points)[length(centre) + 1, ])
    if (!isTRUE(best > 1)) break
    state <- state_at(target, state, points[, best])
  }
  list(target = target, state = state, normal = list(centre = centre, root = shape$root))
}

# The free `values` of the auxiliary parameter and the covariances. Over its `reach`, a large
# deviation changes by a factor of e.
free_scales <- function(frozen, state) {
  tiers <- utils::head(frozen$tiers, -1)
  tiers <- tiers[order(vapply(tiers, `[[`, 0, "group"))]
  auxiliary <- state$own[-seq_along(frozen$origin)]
  parts <- Map(tiers, state$reports, state$correlations, f = function(tier, reports, correlations) {
    soft <- asinh(reports[seq_len(tier$columns)] / tier$units) / tier$knee
    rbind(cbind(soft + log(-expm1(-soft)), 1 / tier$knee), cbind(correlations, correlations^0))
  })
  all <- unname(do.call(rbind, c(list(cbind(auxiliary, auxiliary^0)), parts)))
  list(values = all[, 1], reaches = all[, 2])
}

state_at <- function(target, state, point) {
  reported <- cpp_report_point(target, point)
  own <- length(state$own)
  at <- consecutive(lengths(state$reports), own)
  parts <- function(values, places) lapply(places, function(at) values[at])
  list(
    own = reported[seq_len(own)], reports = parts(reported, at),
    correlations = Map(
      utils::tail, parts(c(numeric(target$groups$frozen$shared), point), at),
      lengths(state$correlations)
    ),
    effects = parts(reported, consecutive(lengths(state$effects), max(unlist(at))))
  )
}

correlation_matrix <- function(correlations, count) {
  pairs <- column_pairs(count)
  replace(diag(count), rbind(pairs, pairs[, 2:1]), correlations)
}

# A report has `count` deviations, and then the correlations.
reported_covariance <- function(report, count) {
  own <- seq_len(count)
  correlation_matrix(report[-own], count) * outer(report[own], report[own])
}

# The symmetric root of the inverse, with the eigenvalues' sizes and none below `least`.
inverse_root_of <- function(curvature, least) {
  parts <- eigen((curvature + t(curvature)) / 2, symmetric = TRUE)
  parts$vectors %*% (t(parts$vectors) / sqrt(pmax(abs(parts$values), least)))
}

coefficient_count <- function(target) {
  length(target$prior$location)
}

# The coordinates up to the root's get a dense metric. So do the small terms, unless all are wholly
# nested. This gives a `root` of their covariance, from differences of the gradient, and the
# gradient as it is and `whitened`. The `scales` count as independent of the rest.
dense_shape <- function(target, centre, scales, reaches) {
  tiers <- rev(target$groups$frozen$tiers)
  slots <- cumsum(vapply(tiers, function(tier) tier$columns * length(tier$parents), 0))
  room <- if (target$groups$frozen$is_one_tree) 0 else most_dense_effects
  size <- max(scales) + max(slots[slots <= slots[[1]] + room])
  nudge <- 1e-4
  points <- matrix(centre, length(centre), size + 1)
  points[seq_len(size), -1] <- centre[seq_len(size)] + diag(nudge, size)
  gradients <- cpp_posterior_gradient(target, points)[seq_along(centre), , drop = FALSE]
  curvature <- (gradients[seq_len(size), 1] - gradients[seq_len(size), -1, drop = FALSE]) / nudge
  curvature[!is.finite(curvature)] <- 0
  root <- matrix(0, size, size)
  root[scales, scales] <- reaches * inverse_root_of(
    curvature[scales, scales] * outer(reaches, reaches), 1
  )
  root[-scales, -scales] <- inverse_root_of(curvature[-scales, -scales, drop = FALSE], 1e-9)
  list(
    root = root, gradient = gradients[, 1], whitened = crossprod(root, gradients[seq_len(size), 1])
  )
}
