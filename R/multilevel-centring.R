# The frozen normal likelihood from which src/models/groups/centring.h makes its coordinates.

# As in centring.h.
most_level_width <- 40
most_shared_directions <- 8
# A term counts as nested in another if this share of the rows is.
least_nested_share <- 0.8

# Arranges the terms in trees, as tiers from the largest on. Each has its `group`, the tier of its
# `parent` or else 0, its `tree`, and its `ancestors`. Its levels are in the order of their
# `parents`: `order` has the group's own numbers of them, and `codes` the new ones of the rows.
level_tiers <- function(groups) {
  sizes <- lengths(lapply(groups, `[[`, "levels"))
  tiers <- lapply(order(sizes, decreasing = TRUE), function(k) {
    list(group = k, codes = groups[[k]]$codes, z = groups[[k]]$z, levels = sizes[[k]], parent = 0)
  })
  widths <- vapply(tiers, function(tier) ncol(tier$z), 0)
  is_parent <- logical(length(tiers))
  for (t in seq_along(tiers)) {
    for (other in which(seq_along(tiers) > t & !is_parent)) {
      parents <- usual_parents(tiers[[t]], tiers[[other]])
      is_nested <- mean(parents[tiers[[t]]$codes] == tiers[[other]]$codes) >= least_nested_share
      width <- widths[[t]] + widths[[other]]
      if (!is_nested || width + most_shared_directions > most_level_width) next
      tiers[[t]][c("parent", "parents")] <- list(other, parents)
      tiers[[other]]$has_strays <- any(tiers[[other]]$codes != parents[tiers[[t]]$codes])
      tiers[[other]]$codes <- parents[tiers[[t]]$codes]
      widths[[other]] <- width
      is_parent[[other]] <- TRUE
      break
    }
  }
  in_order_of_parents(tiers)
}

# The level of `other` that has most of the rows of each of the tier's levels.
usual_parents <- function(tier, other) {
  keys <- sort((tier$codes - 1) * as.double(other$levels) + other$codes - 1, method = "radix")
  runs <- rle(keys)
  keys <- runs$values[order(runs$lengths)]
  replace(rep(1L, tier$levels), keys %/% other$levels + 1, as.integer(keys %% other$levels + 1))
}

in_order_of_parents <- function(tiers) {
  trees <- 0
  for (t in rev(seq_along(tiers))) {
    tier <- tiers[[t]]
    parent <- if (tier$parent > 0) tiers[[tier$parent]]
    parents <- if (is.null(parent)) rep(1L, tier$levels) else order(parent$order)[tier$parents]
    tier$order <- order(parents)
    tier$parents <- parents[tier$order]
    tier$codes <- order(tier$order)[tier$codes]
    tier$ancestors <- if (!is.null(parent)) c(tier$parent, parent$ancestors)
    tier$tree <- parent$tree %||% (trees <- trees + 1)
    tiers[[t]] <- tier
  }
  tiers
}

# The sum of each row's effects.
level_shares <- function(groups, effects) {
  Reduce(`+`, Map(groups, effects, f = function(group, effects) {
    rowSums(group$z * matrix(effects, ncol = ncol(group$z), byrow = TRUE)[group$codes, ])
  }))
}

# The information at a `state`: the `gram` matrix of the columns, and for each tier a list with a
# matrix for each of its own columns. That has a row for each level, and the products with the
# tier's columns, its ancestors' and the model's.
level_products <- function(target, data, tiers, state) {
  model <- data$model
  model$offset <- level_shares(model$groups, state$effects) + (to_host(model$offset) %||% 0)
  model$groups <- NULL
  estimate <- estimate_at(data, list(coefficients = state$own[seq_along(data$names)]))
  auxiliary <- state$own[-seq_along(data$names)]
  if (isTRUE(target$auxiliary$is_shared)) {
    estimate$likelihood <- with_theta(estimate$likelihood, exp(auxiliary))
  }
  precision <- exp(-sum(target$auxiliary$power * auxiliary))
  blocks <- each_block_freed(model, estimate, function(block) {
    weights <- precision * weighted_quantity(block, estimate, "curvature")
    weights <- gpu_eval(apply_op("ifelse", is.finite(weights), weights, 0))
    z <- lapply(tiers, function(tier) {
      gpu_array(unname(tier$z[block$rows, , drop = FALSE]), "double", block$device)
    })
    sums <- lapply(seq_along(tiers), function(t) {
      all <- do.call(cbind, c(z[c(t, tiers[[t]]$ancestors)], list(block$x)))
      lapply(seq_len(ncol(z[[t]])), function(k) {
        terms <- all * (z[[t]][, k] * weights)
        from_device(sums_by_group(terms, tiers[[t]]$codes[block$rows], tiers[[t]]$levels))
      })
    })
    list(gram = scaled_gram(block, sqrt(weights)), sums = sums)
  })
  add <- function(a, b) if (is.list(a)) Map(add, a, b) else a + b
  Reduce(add, blocks)
}

# A `basis` of the coefficients, from the direction for which the levels can best stand in. The
# first `shared` are in the root, and are orthonormal in the information. The next are `given`.
level_directions <- function(products, tiers, covariances, prior, rows) {
  size <- nrow(prior)
  # Each column counts as a term of its own here.
  explained <- Reduce(`+`, unlist(recursive = FALSE, lapply(seq_along(tiers), function(t) {
    lapply(seq_along(products$sums[[t]]), function(k) {
      sums <- products$sums[[t]][[k]]
      shares <- 1 / sqrt(sums[, k] + 1 / covariances[[t]][k, k])
      crossprod(sums[, ncol(sums) - size + seq_len(size), drop = FALSE] * shares)
    })
  })))
  whole <- products$gram + prior
  units <- 1 / sqrt(diag(whole))
  whitener <- units * inverse_root_of(whole * outer(units, units), 1e-14)
  parts <- eigen(crossprod(whitener, explained %*% whitener), symmetric = TRUE)
  # Rounding would choose their signs, and then a seed would give other draws on each device.
  signs <- apply(parts$vectors, 2, function(vector) sign(vector[[which.max(abs(vector))]]))
  basis <- whitener %*% (parts$vectors * rep(signs, each = size))
  # A direction in the root costs its square at each level, and should cost less than a pass.
  affordable <- sqrt(max(500, rows * size / 64) / tiers[[1]]$levels)
  widest <- max(vapply(tiers, function(tier) ncol(tier$z), 0))
  shared <- floor(min(
    sum(parts$values > 0.5), max(affordable, widest), most_shared_directions,
    most_level_width / tree_count(tiers)
  ))
  first <- seq_len(shared)
  if (shared > 0) {
    root <- basis[, first, drop = FALSE]
    root <- root %*% inverse_root_of(crossprod(root, products$gram %*% root), 1e-12)
    basis <- basis - root %*% crossprod(root, products$gram %*% basis)
    basis[, first] <- root
  }
  given <- min(sum(parts$values > 0.1), shared + most_level_width) - shared
  list(basis = basis, shared = shared, given = given)
}

tree_count <- function(tiers) {
  max(vapply(tiers, `[[`, 0, "tree"))
}

# The curvature of the coefficients' log prior.
prior_curvature <- function(prior, coefficients) {
  subjects <- diag(length(coefficients))
  if (prior$centred > 0) subjects[prior$centred, ] <- prior$centre
  gaps <- c(subjects %*% coefficients) - prior$location
  crossprod(subjects * sqrt(prior_tails(prior, gaps)) / prior$scale)
}

# Standard numbers of 0 give the state. A tier's values have a row for each level.
frozen_levels <- function(target, data, tiers, state) {
  origin <- state$own[seq_along(data$names)]
  products <- level_products(target, data, tiers, state)
  covariances <- lapply(tiers, function(tier) {
    reported_covariance(state$reports[[tier$group]], ncol(tier$z))
  })
  prior <- prior_curvature(target$prior, origin)
  directions <- level_directions(products, tiers, covariances, prior, data$rows)
  shared <- seq_len(directions$shared)
  trees <- tree_count(tiers)
  for (t in seq_along(tiers)) {
    effects <- matrix(state$effects[[tiers[[t]]$group]], ncol = ncol(tiers[[t]]$z), byrow = TRUE)
    tiers[[t]]$values <- effects[tiers[[t]]$order, , drop = FALSE]
    tiers[[t]]$pulls <- t(solve(covariances[[t]], t(tiers[[t]]$values), tol = 0))
    tiers[[t]] <- c(tiers[[t]], tier_products(products$sums[[t]], directions))
  }
  tiers <- with_units(with_pulls(tiers), covariances, target$prior$sd, data$model$groups)
  in_root <- length(shared) * trees
  # From the root's slots on, with a column for each direction.
  in_slots <- function(part) {
    parts <- lapply(rev(tiers), part)
    do.call(rbind, c(list(matrix(0, in_root, ncol(parts[[1]]))), parts))
  }
  shifts <- do.call(cbind, lapply(seq_len(trees), function(tree) {
    in_slots(function(tier) tier$with_root * (tier$tree == tree))
  }))
  shift_centres <- c(crossprod(shifts, in_slots(function(tier) cbind(c(tier$values)))))
  pulls <- replace(
    c(in_slots(function(tier) cbind(c(tier$pulls)))), seq_len(in_root), shift_centres
  )
  # The root's front has a last column for the pulls.
  root <- cbind(directions$basis[, rep(shared, trees), drop = FALSE], 0)
  # The ridge outweighs the rounding of what the levels leave of the root's information.
  root_prior <- crossprod(root, prior %*% root) + diag(1e-12, in_root + 1)
  spares <- setdiff(seq_len(in_root), shared)
  c(directions, list(
    tiers = core_tiers(tiers, data$model$groups, length(shared)), origin = origin,
    auxiliary = sum(state$own[-seq_along(origin)]), places = slot_places(tiers, state),
    root_prior = root_prior, pulls = pulls, couplings = in_slots(function(tier) tier$with_given),
    shifts = shifts[, spares, drop = FALSE], shift_centres = shift_centres[spares],
    is_one_tree = trees == 1 && !any(unlist(lapply(tiers, `[[`, "has_strays")))
  ))
}

# Splits the sums of level_products() into those `with_levels`, `with_root` and `with_given`. The
# last two have a row for each slot.
tier_products <- function(sums, directions) {
  size <- nrow(directions$basis)
  of_model <- ncol(sums[[1]]) - size + seq_len(size)
  along <- function(columns) {
    do.call(rbind, lapply(sums, function(own) {
      own[, of_model, drop = FALSE] %*% directions$basis[, columns, drop = FALSE]
    }))
  }
  list(
    with_levels = lapply(sums, function(own) own[, -of_model, drop = FALSE]),
    with_root = along(seq_len(directions$shared)),
    with_given = along(directions$shared + seq_len(directions$given))
  )
}

# Adds the information times the effects to the pulls.
with_pulls <- function(tiers) {
  for (t in seq_along(tiers)) {
    tier <- tiers[[t]]
    levels <- seq_len(tier$levels)
    first <- 0
    for (other in c(t, tier$ancestors)) {
      values <- tiers[[other]]$values[levels, , drop = FALSE]
      for (k in seq_along(tier$with_levels)) {
        block <- tier$with_levels[[k]][, first + seq_len(ncol(values)), drop = FALSE]
        tiers[[t]]$pulls[, k] <- tiers[[t]]$pulls[, k] + rowSums(block * values)
        if (other == t) next
        used <- unique(levels)
        tiers[[other]]$pulls[used, ] <- tiers[[other]]$pulls[used, ] +
          rowsum(block * tier$values[, k], levels, reorder = FALSE)
      }
      first <- first + ncol(values)
      levels <- tiers[[other]]$parents[levels]
    }
  }
  tiers
}

# Adds each tier's `prior`, and the `units` and the `knee` of inst/kernels/models/covariance.cl.
with_units <- function(tiers, covariances, priors, groups) {
  deviations <- consecutive(group_widths(groups))
  # What the levels within a level add to its noise.
  inflation <- rep(1, length(tiers))
  for (t in seq_along(tiers)) {
    tier <- tiers[[t]]
    prior <- lapply(priors[c("location", "scale", "df")], `[`, deviations[[tier$group]])
    informations <- mapply(function(own, k) mean(own[, k]), tier$with_levels, seq_len(ncol(tier$z)))
    above <- tier$ancestors
    inflation[above] <- inflation[above] + informations[[1]] * covariances[[t]][[1]]
    tiers[[t]][c("prior", "units", "knee")] <- list(
      c(prior, centred = 0, centre = 0, weight = 1),
      1 / sqrt(informations / inflation[[t]] + 1 / (pmax(prior$location, 0) + prior$scale)^2),
      tier$levels^-0.25 / 2
    )
  }
  tiers
}

# Of each slot after the root's, among all effects and from 0 on.
slot_places <- function(tiers, state) {
  firsts <- cumsum(c(0, lengths(state$effects)))
  unlist(lapply(rev(tiers), function(tier) {
    width <- ncol(tier$z)
    firsts[[tier$group]] + outer((tier$order - 1) * width, seq_len(width) - 1, `+`)
  }))
}

# As FrozenTier in centring.h, and then the root.
core_tiers <- function(tiers, groups, shared) {
  covariances <- cumsum(c(0, vapply(groups, covariance_count, 0)))
  in_root <- shared * tree_count(tiers)
  root <- list(
    columns = in_root, width = in_root, parent = length(tiers), offset = 0, covariance = -1,
    parents = 0, information = diag(in_root), prior = NULL, units = numeric(), knee = 1
  )
  c(lapply(tiers, function(tier) {
    slots <- consecutive(rep(tier$levels, ncol(tier$z)))
    list(
      columns = ncol(tier$z), width = ncol(tier$with_levels[[1]]) + shared,
      parent = if (tier$parent > 0) tier$parent - 1 else length(tiers),
      offset = if (tier$parent > 0) 0 else (tier$tree - 1) * shared,
      covariance = covariances[[tier$group]], parents = tier$parents - 1L,
      information = unlist(
        Map(function(own, at) c(own, tier$with_root[at, ]), tier$with_levels, slots)
      ),
      prior = tier$prior, units = tier$units, knee = tier$knee, group = tier$group
    )
  }), list(root))
}
