# Pareto-smoothed importance sampling (Vehtari, Simpson, Gelman, Yao and Gabry 2024), on a device
# matrix with a column of draws for each row of the data.

down_columns <- function(x, name = "sum") {
  fold(x, name, c(1, dim(x)))
}

# The logarithm of each column's mean likelihood, and the likelihoods over each one's greatest.
mean_likelihoods <- function(log_likelihoods) {
  greatest <- down_columns(log_likelihoods, "greatest")
  scaled <- exp(log_likelihoods - spread_down(greatest, nrow(log_likelihoods), log_likelihoods))
  list(log_mean = from_device(greatest + log(down_columns(scaled, "mean"))), scaled = scaled)
}

# The effective sample size of each column's mean over its length, by the method of
# src/inference/diagnostics.cpp. Each further lag is computed for the columns that still need it.
relative_efficiencies <- function(x, chains) {
  count <- nrow(x)
  draws <- count / chains
  half <- draws %/% 2
  if (half < 3) {
    return(rep(1, ncol(x)))
  }
  if (draws > 2 * half) x <- x[rep(seq_len(draws) != half + 1, chains), , drop = FALSE]
  size <- nrow(x)
  halves <- with_dims(x, c(half, 2 * chains * ncol(x)))
  means <- down_columns(halves, "mean")
  centred <- gpu_eval(bare(halves - spread_down(means, half, x)))
  autocovariance <- function(lag, columns) {
    extents <- c(size, length(columns))
    starts <- as_type(on_device((columns - 1) * size, x, "double"), "index")
    at <- cpp_take(starts, axis_index(x, extents, 2)) + axis_index(x, extents, 1)
    products <- cpp_take(centred, at) * cpp_take(centred, at + lag)
    is_inside <- counter(x, prod(extents), 1, half) < half - lag
    from_device(fold(apply_op("ifelse", is_inside, products, 0), "sum", c(1, extents))) / size
  }
  means <- with_dims(means, c(2 * chains, ncol(x)))
  between <- down_columns((means - spread_down(colMeans(means), 2 * chains, x))^2)
  own <- from_device(fold(centred^2, "mean", c(1, dim(x))))
  variance <- own + from_device(between) / (2 * chains - 1)
  time <- autocorrelation_times(ncol(x), half, function(lag, columns) {
    1 - (own[columns] * half / (half - 1) - autocovariance(lag, columns)) / variance[columns]
  })
  ifelse(is.na(time), 1, size / pmax(time, 1 / log10(size)) / count)
}

# Adds pairs of autocorrelations while they are positive, and makes them fall (Geyer 1992).
autocorrelation_times <- function(count, length, autocorrelation) {
  even <- rep(1, count)
  ceiling <- pair <- even + autocorrelation(1, seq_len(count))
  total <- 0 * pair
  open <- which(pair > 0)
  lag <- 0
  while (lag < length - 5 && length(open) > 0) {
    ceiling[open] <- pmin(ceiling[open], pair[open])
    total[open] <- total[open] + ceiling[open]
    lag <- lag + 2
    even[open] <- autocorrelation(lag, open)
    pair[open] <- even[open] + autocorrelation(lag + 1, open)
    open <- open[pair[open] > 0]
  }
  ifelse(total > 0, 2 * total - 1 + ifelse(even > 0 | pair >= 0, even, 0), 2)
}

# The value of each column at its own place from 0.
at_places <- function(x, places) {
  gpu_eval(cpp_take(x, on_device((seq_along(places) - 1) * nrow(x) + places, x, "double")))
}

# The shape and scale of a generalized Pareto distribution, by the method of Zhang and Stephens
# (2009). Each column has its `sizes` excesses from the greatest down, and then zeros.
fit_pareto <- function(excesses, sizes) {
  points <- 30 + floor(sqrt(sizes))
  across <- function(values) spread_down(values, max(points), excesses)
  step <- as_type(axis_index(excesses, c(max(points), length(sizes)), 1), "double")
  quartiles <- at_places(excesses, sizes - pmax(1, floor(sizes / 4 + 0.5)))
  grid <- gpu_eval(across(1 / at_places(excesses, 0 * sizes)) +
    (1 - sqrt(across(points) / (pmin(across(points) - 1, step) + 0.5))) / across(3 * quartiles))
  extents <- c(nrow(excesses), dim(grid))
  each_excess <- cpp_take(
    excesses, axis_index(grid, extents, 1) + axis_index(grid, extents, 3) * nrow(excesses)
  )
  terms <- log1p(-cpp_take(grid, counter(grid, prod(extents), nrow(excesses))) * each_excess)
  shapes <- fold(terms, "sum", c(1, nrow(excesses), length(grid))) / across(sizes)
  profile <- gpu_eval(across(sizes) * (log(-grid / shapes) - shapes - 1))
  weights <- exp(profile - across(down_columns(profile, "greatest"))) * (step < across(points))
  rate <- down_columns(weights * grid) / down_columns(weights)
  shape <- from_device(
    down_columns(log1p(-spread_down(rate, nrow(excesses), grid) * excesses))
  ) / sizes
  # The weak prior of the method pulls the shape towards a half.
  list(shape = (sizes * shape + 5) / (sizes + 10), scale = -shape / from_device(rate))
}

# A row for each column, of the pointwise results that the loo package has.
leave_one_out <- function(log_likelihoods, chains) {
  count <- nrow(log_likelihoods)
  likelihoods <- mean_likelihoods(log_likelihoods)
  efficiency <- relative_efficiencies(likelihoods$scaled, chains)
  sizes <- ceiling(pmin(0.2 * count, 3 * sqrt(count / efficiency)))
  least <- down_columns(log_likelihoods, "least")
  ratios <- gpu_eval(exp(spread_down(least, count, least) - log_likelihoods))
  tails <- column_greatest(ratios, max(sizes) + 1)
  across <- function(values) spread_down(values, nrow(tails), tails)
  cutoffs <- at_places(tails, sizes)
  pareto <- fit_pareto(gpu_eval(pmax(tails - across(cutoffs), 0)), sizes)
  is_fitted <- is.finite(pareto$shape) & sizes >= 5

  place <- as_type(axis_index(tails, dim(tails), 1), "double")
  quantiles <- across(cutoffs) +
    across(pareto$scale / pareto$shape) * expm1(
      -across(pareto$shape) * log((place + 0.5) / across(sizes))
    )
  smoothed <- gpu_eval(apply_op("ifelse", across(is_fitted) > 0, pmin(quantiles, 1), tails))
  in_tail <- function(values) {
    from_device(fold(apply_op("ifelse", place < across(sizes), values, 0), "sum", c(1, dim(tails))))
  }
  # Outside the tail a weight is its ratio, so a weight times its likelihood is 1 on this scale.
  in_body <- function(power) {
    capped <- pmin(ratios, spread_down(cutoffs, count, ratios))
    from_device(down_columns(capped^power) - cutoffs^power * sizes)
  }
  body <- list(count = count - sizes, weight = in_body(1), squares = in_body(2))
  products <- apply_op("ifelse", tails > 0, smoothed / tails, 1)
  weight <- body$weight + in_tail(smoothed)
  mean <- (body$count + in_tail(products)) / weight
  squared_errors <- body$count - 2 * mean * body$weight + mean^2 * body$squares +
    in_tail((products - smoothed * bare(across(mean)))^2)
  elpd <- from_device(least) + log(mean)
  cbind(
    elpd_loo = elpd,
    mcse_elpd_loo = sqrt(log1p(pmax(squared_errors, 0) / (weight * mean)^2 / efficiency)),
    p_loo = likelihoods$log_mean - elpd, looic = -2 * elpd,
    influence_pareto_k = ifelse(is_fitted, pareto$shape, Inf),
    n_eff = efficiency * weight^2 / (body$squares + in_tail(smoothed^2)), r_eff = efficiency
  )
}
