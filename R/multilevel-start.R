# The coordinates in which NUTS samples a multilevel model. They come from Newton's method on the
# Laplace approximation, and its curvatures from differences of gradients. A state has the `own`
# free parameters, and for each group its free `covariances`, their reports and its `effects`.

nudge <- 1e-4

multilevel_start <- function(target, groups, design, normal) {
  priors <- target$prior$sd
  widths <- group_widths(groups)
  frames <- Map(groups, consecutive(widths), f = function(group, at) {
    own <- lapply(priors[c("location", "scale", "df")], `[`, at)
    list(
      levels = length(group$levels), columns = length(at),
      prior = c(own, centred = 0, centre = 0, weight = 1)
    )
  })
  target$groups <- list(design = design, frames = frames, keeps_levels = TRUE, anchor = NULL)
  first_sd <- lapply(consecutive(widths), function(at) {
    pmin(priors$unit[at], pmax(priors$location[at], 0) + priors$scale[at]) / 2
  })
  state <- list(
    own = normal$centre, effects = lapply(groups, function(group) numeric(effect_count(group))),
    covariances = lapply(first_sd, function(sd) c(log(sd), numeric(choose(length(sd), 2)))),
    reports = lapply(first_sd, function(sd) c(sd, numeric(choose(length(sd), 2))))
  )
  for (turn in 1:30) {
    target <- with_directions(with_centring(target, state), state, normal$root)
    centre <- centre_of(target, state)
    shape <- dense_shape(target, state, centre, normal$root)
    step <- c(shape$root %*% shape$whitened, shape$gradient[-seq_len(nrow(shape$root))])
    if (sum(shape$whitened^2) + sum(step[-seq_len(nrow(shape$root))]^2) < 1 || turn == 30) break
    # No deviation changes by more than a factor of e.
    step[shape$scales] <- step[shape$scales] / max(1, abs(step[shape$scales]))
    points <- centre + outer(step, c(0, 2^-c(0:4, 6, 9)))
    best <- which.max(cpp_posterior_gradient(target, points)[length(centre) + 1, ])
    if (!isTRUE(best > 1)) break
    state <- state_at(target, state, points[, best])
  }
  list(target = target, state = state, normal = list(centre = centre, root = shape$root))
}

frame_sizes <- function(target, size) {
  vapply(target$groups$frames, size, 0)
}

effects_of <- function(frame) {
  frame$levels * frame$columns
}

# Where each group's standard numbers are in a point.
standard_places <- function(target, state) {
  along <- frame_sizes(target, function(frame) ncol(frame$directions))
  before <- length(c(state$own, unlist(state$covariances))) + sum(along)
  consecutive(frame_sizes(target, effects_of), before)
}

# The centring puts the state's effects at standard numbers of 0.
centre_of <- function(target, state) {
  first <- c(state$own, unlist(state$covariances))
  c(first, numeric(max(unlist(standard_places(target, state))) - length(first)))
}

state_at <- function(target, state, point) {
  reported <- cpp_report_point(target, point)
  own <- length(state$own)
  at <- consecutive(lengths(state$covariances), own)
  parts <- function(values, places) lapply(places, function(at) values[at])
  list(
    own = point[seq_len(own)], covariances = parts(point, at), reports = parts(reported, at),
    effects = parts(reported, consecutive(lengths(state$effects), max(unlist(at))))
  )
}

# The gradient, and for each column of `moves` how much it falls. They move the first coordinates.
gradient_changes <- function(target, centre, moves) {
  points <- matrix(centre, length(centre), ncol(moves) + 1)
  moved <- seq_len(nrow(moves))
  points[moved, -1] <- points[moved, -1] + nudge * moves
  gradients <- cpp_posterior_gradient(target, points)[seq_along(centre), , drop = FALSE]
  falls <- (gradients[, 1] - gradients[, -1, drop = FALSE]) / nudge
  list(gradient = gradients[, 1], falls = replace(falls, !is.finite(falls), 0))
}

correlation_matrix <- function(correlations, count) {
  pairs <- column_pairs(count)
  replace(diag(count), rbind(pairs, pairs[, 2:1]), correlations)
}

# Levels share no rows, so moving one column of all of them shows each one's information.
with_centring <- function(target, state) {
  target$groups$auxiliary <- state$own[[length(state$own)]]
  target$groups$frames <- lapply(target$groups$frames, function(frame) {
    frame[c("information", "pull", "directions", "shares")] <- list(
      numeric(effects_of(frame) * frame$columns), numeric(effects_of(frame)),
      matrix(0, effects_of(frame), 0), numeric()
    )
    frame
  })
  frames <- target$groups$frames
  widths <- frame_sizes(target, function(frame) frame$columns)
  sds <- Map(utils::head, state$reports, widths)
  # Without information or correlations, an effect is its deviation times its standard number.
  plain <- Map(function(sd, free) replace(0 * free, seq_along(sd), log(sd)), sds, state$covariances)
  centre <- c(state$own, unlist(plain), unlist(Map(`/`, state$effects, sds)))
  places <- standard_places(target, state)
  columns <- consecutive(widths)
  moves <- matrix(0, length(centre), sum(widths))
  for (k in seq_along(frames)) moves[cbind(places[[k]], columns[[k]])] <- 1
  falls <- gradient_changes(target, centre, moves)$falls
  target$groups$frames <- Map(frames, seq_along(frames), f = function(frame, k) {
    sd <- sds[[k]]
    own <- array(falls[places[[k]], columns[[k]]], c(frame$columns, frame$levels, frame$columns))
    information <- level_informations(aperm(own, c(1, 3, 2))) / c(outer(sd, sd))
    effects <- matrix(state$effects[[k]], frame$columns)
    correlations <- correlation_matrix(state$reports[[k]][-seq_along(sd)], length(sd))
    frame$information <- c(information)
    frame$pull <- c(solve(correlations, effects / sd, tol = 0) / sd) +
      c(colSums(information * c(effects[, rep(seq_len(frame$levels), each = length(sd))])))
    frame
  })
  target
}

# From the curvatures by standard numbers, which include the prior's. The likelihood's need not be
# positive away from its maximum, nor after rounding.
level_informations <- function(curvatures) {
  width <- nrow(curvatures)
  if (width == 1) {
    return(pmax(curvatures - 1, 0))
  }
  vapply(asplit(curvatures, 3), FUN.VALUE = diag(width), USE.NAMES = FALSE, function(one) {
    parts <- eigen((one + t(one)) / 2, symmetric = TRUE)
    parts$vectors %*% (pmax(parts$values - 1, 0) * t(parts$vectors))
  })
}

# A root of the inverse, with the eigenvalues' sizes and none below `least`.
inverse_root_of <- function(curvature, least) {
  parts <- eigen((curvature + t(curvature)) / 2, symmetric = TRUE)
  parts$vectors / rep(sqrt(pmax(abs(parts$values), least)), each = nrow(curvature))
}

coefficient_count <- function(target) {
  length(target$prior$location)
}

# A small term has all directions. A large one has those in which its levels can stand in for the
# coefficients or for the small terms, as they all can for the intercept.
with_directions <- function(target, state, root) {
  sizes <- frame_sizes(target, effects_of)
  is_small <- logical(length(sizes))
  is_small[order(sizes)] <- cumsum(sort(sizes)) <= most_dense_effects
  places <- standard_places(target, state)
  own <- seq_len(coefficient_count(target))
  dense <- c(own, unlist(places[is_small]))
  if (!all(is_small)) {
    moves <- matrix(0, max(dense), length(dense))
    moves[cbind(dense, seq_along(dense))] <- 1
    moves[own, own] <- root[own, own]
    falls <- gradient_changes(target, centre_of(target, state), moves)$falls
    whitener <- inverse_root_of(crossprod(moves, falls[seq_len(nrow(moves)), , drop = FALSE]), 1e-6)
  }
  for (k in seq_along(sizes)) {
    directions <- if (is_small[[k]]) {
      diag(sizes[[k]])
    } else {
      parts <- svd(falls[places[[k]], , drop = FALSE] %*% whitener, nv = 0)
      parts$u[, seq_len(min(sum(parts$d > 0.4), most_directions)), drop = FALSE]
    }
    frame <- target$groups$frames[[k]]
    is_diagonal <- c(diag(frame$columns) == 1)
    ratios <- frame$information[is_diagonal] * state$reports[[k]][seq_len(frame$columns)]^2
    target$groups$frames[[k]][c("directions", "shares")] <- list(
      directions, colSums(directions^2 * ratios / (1 + ratios))
    )
  }
  target
}

# A `root` of the covariance of the dense coordinates, and the gradient as it is and `whitened`. The
# `scales`, which are the auxiliary parameter and the covariances, count as independent of the rest.
dense_shape <- function(target, state, centre, own_root) {
  size <- min(unlist(standard_places(target, state))) - 1
  own <- seq_len(coefficient_count(target))
  scales <- setdiff(seq_along(c(state$own, unlist(state$covariances))), own)
  moves <- diag(size)
  moves[own, own] <- own_root[own, own]
  changes <- gradient_changes(target, centre, moves)
  curvature <- crossprod(moves, changes$falls[seq_len(size), , drop = FALSE])
  root <- matrix(0, size, size)
  root[scales, scales] <- inverse_root_of(curvature[scales, scales, drop = FALSE], 1)
  root[-scales, -scales] <- inverse_root_of(curvature[-scales, -scales, drop = FALSE], 1e-9)
  root <- moves %*% root
  list(
    root = root, scales = scales, gradient = changes$gradient,
    whitened = crossprod(root, changes$gradient[seq_len(size)])
  )
}
