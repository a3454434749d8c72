# The normal approximation from which both samplers start. It has a `centre` and a `root` of its
# covariance, in which an auxiliary parameter stands as its logarithm.

# With a smaller share of the mass, a second mode changes no summary.
least_rival_mass <- 1e-3

# A prior in conflict with the data can make several modes. This is at the heaviest, and has the
# `rival` share of the mass if another one counts.
normal_approximation <- function(target, data, start) {
  first <- posterior_mode(target, data, start, 1e-4)
  others <- lapply(rival_starts(target, first), function(start) {
    tryCatch(
      posterior_mode(target, data, start$coefficients, start$inflation),
      gpubase_input_error = function(error) NULL
    )
  })
  modes <- c(list(first), Filter(function(mode) isTRUE(mode$is_mode), others))
  heaviest_mode(modes, function(centre) cpp_log_posterior(target, cbind(centre)))
}

heaviest_mode <- function(modes, log_density) {
  if (length(modes) == 1) {
    return(modes[[1]])
  }
  masses <- vapply(modes, function(mode) {
    log_density(mode$centre) + determinant(mode$root)$modulus[[1]]
  }, 0)
  best <- modes[[which.max(masses)]]
  distance <- function(mode) sqrt(sum(solve(best$root, mode$centre - best$centre, tol = 0)^2))
  odds <- max(0, exp(masses - max(masses))[vapply(modes, distance, 0) > 1])
  if (odds > least_rival_mass) best$rival <- odds / (1 + odds)
  best
}

# The coefficients and the auxiliary parameter are nearly orthogonal. So a step for the parameter
# goes to its mode with the coefficients held at theirs.
# The first dispersion is that of the response times `inflation`. A small one finds the mode that
# is nearest to the data's own, and a large one that nearest to the prior's.
posterior_mode <- function(target, data, start, inflation) {
  auxiliary <- target$auxiliary
  if (is.null(auxiliary)) {
    return(coefficient_mode(target, data, start, 1))
  }
  profile_at <- function(point, near, inflation = 1) {
    is_near <- !is.null(near)
    if (isTRUE(auxiliary$is_shared)) cpp_model_set_theta(data$handle, exp(point))
    dispersion <- exp(auxiliary$power * point) * inflation^abs(auxiliary$power / 2)
    mode <- coefficient_mode(target, data, near$mode$centre %||% start, dispersion, is_near)
    # Allowing for the volume that the coefficients take gives the marginal mode, which exists
    # also where they can fit every row.
    tilt <- auxiliary$power / 2 * sum(1 - prior_shares(target$prior, mode)$share)
    line <- cpp_auxiliary_mode(target, mode$centre, tilt, point, is_near) %||% stop_input(
      "The posterior of `", auxiliary$name, "` has no maximum, and may be improper. Check whether ",
      "the model fits every row exactly, or give `prior_aux` a finite scale."
    )
    step <- line$at - point
    list(
      point = point, slope = step / line$sd^2, step = step, is_last = abs(step) < 0.1 * line$sd,
      mode = mode, line = line, tilt = tilt
    )
  }
  first <- profile_at(log(auxiliary$guess(auxiliary)), NULL, inflation)
  last <- ascend_line(profile_at(first$line$at, first), profile_at, 28)
  zeros <- 0 * last$mode$centre
  list(
    centre = c(last$mode$centre, last$line$at),
    root = rbind(cbind(last$mode$root, 0), c(zeros, last$line$sd)), tilt = c(zeros, last$tilt),
    is_mode = last$mode$is_mode
  )
}

coefficient_mode <- function(target, data, start, dispersion, is_near = FALSE) {
  mode <- find_maximum(
    data, list(epsilon = 1e-6, maxit = 100), start = start,
    prior = replace(target$prior, "weight", dispersion), is_near = is_near
  )
  aliased <- setdiff(seq_along(data$names), mode$estimated)
  if (length(aliased) > 0) {
    stop_input(
      "Neither the data nor the prior identify ", name_list(data$names[aliased]),
      ". Drop what is aliased, or give `prior` a smaller scale."
    )
  }
  if (length(mode$diverging) > 0) {
    stop_input(
      describe_separation(mode, data, data$model), " With a flat prior there is no posterior: ",
      "give `prior` and `prior_intercept` a finite scale."
    )
  }
  list(
    centre = mode$coefficients, root = matrix(mode$root * sqrt(dispersion), length(data$names)),
    tilt = numeric(length(data$names)), is_mode = mode$converged && !mode$is_at_boundary
  )
}

# For what each prior is a distribution of: its `root` and `gap` from the prior's location at the
# mode, and the `share` of its precision that the prior gives.
prior_shares <- function(prior, mode) {
  size <- length(prior$location)
  root <- mode$root[seq_len(size), , drop = FALSE]
  values <- mode$centre[seq_len(size)]
  if (prior$centred > 0) {
    root[prior$centred, ] <- prior$centre %*% root
    values[[prior$centred]] <- sum(prior$centre * values)
  }
  gap <- values - prior$location
  list(root = root, gap = gap, share = rowSums(root^2) * prior_tails(prior, gap) / prior$scale^2)
}

# What is left of each prior's precision at a `gap` from its location.
prior_tails <- function(prior, gap) {
  ifelse(is.finite(prior$df), (prior$df + 1) / (prior$df + (gap / prior$scale)^2), 1)
}

# Where other modes may be. A dispersion can explain a conflict away, and so can the tail of a
# Student t. For the second, the rest of the posterior counts as normal, so that the stationary
# points of one coefficient are the roots of a cubic.
rival_starts <- function(target, mode) {
  prior <- target$prior
  own <- prior_shares(prior, mode)
  is_heavy <- is.finite(prior$df) & is.finite(prior$scale) & own$share < 1 - 1e-9
  candidates <- lapply(which(is_heavy), function(j) {
    variance <- sum(own$root[j, ]^2)
    rest <- 1 - own$share[[j]]
    # In deviations of the rest, and from the prior's location.
    unit <- sqrt(variance / rest)
    pull <- own$gap[[j]] / rest / unit
    width <- prior$df[[j]] * (prior$scale[[j]] / unit)^2
    roots <- polyroot(c(-pull * width, width + prior$df[[j]] + 1, -pull, 1))
    if (any(abs(Im(roots)) > 1e-7 * Mod(roots))) {
      return(NULL)
    }
    ends <- range(Re(roots))
    heights <- -(ends - pull)^2 / 2 - (prior$df[[j]] + 1) / 2 * log1p(ends^2 / width)
    far <- which.max(abs(ends * unit - own$gap[[j]]))
    move <- mode$root %*% own$root[j, ] * (ends[[far]] * unit - own$gap[[j]]) / variance
    list(
      coefficients = (mode$centre + move)[seq_along(prior$df)], inflation = 1e-4,
      gain = heights[[far]] - heights[[3 - far]]
    )
  })
  candidates <- Filter(Negate(is.null), candidates)
  likeliest <- utils::head(order(-vapply(candidates, `[[`, 0, "gain")), 5)
  has_conflict <- isTRUE(target$auxiliary$power != 0) && any(abs(own$gap) > 3 * prior$scale)
  c(candidates[likeliest], if (has_conflict) list(list(inflation = 1e8)))
}
