#' Sample from your own log density
#'
#' `gpu_sample()` draws from the posterior whose log density is `fn(par, ...)`, which is the sum of
#' your log-likelihood and your log priors, in plain R. It [records][gpubase-recording] the function
#' as [gpu_mle()] does, and runs the samplers of [gpu_glm()].
#'
#' `method = "bayes"` looks for the mode. If the posterior is nearly normal around it, the method
#' draws independent proposals, and otherwise it runs NUTS. No mode is needed: without one, and with
#' more than 300 parameters, NUTS starts around `par`. The samplers move the logarithm of a
#' parameter's distance from its one bound, or the logit of its place between two, and gpubase adds
#' the Jacobian. Give every hard limit as a bound, since NUTS diverges where the density drops to 0.
#'
#' With more than 300 parameters, `metric = "dense"` learns a scale for each and up to 16 directions
#' in which they move together, such as an intercept against its group effects. If transitions
#' then diverge, or the posterior has many more such directions, try `metric = "diagonal"`.
#'
#' With fewer parameters, it also climbs from four points around `par`, and warns if it finds a
#' second mode with a share of the mass. Like any sampler it can miss a distant one, whatever R-hat
#' says, so try other starts where you suspect one.
#'
#' @param par The starting values, strictly within the bounds. `fn` gets a vector with their names.
#' @param fn A function of the parameters, and then of `...`, that returns the log density up to a
#'   constant.
#' @param lower,upper One bound for all parameters, one for each, or bounds for those that they
#'   name. The name `z` also stands for `z1`, `z2` and so on.
#' @param method `"bayes"` or `"nuts"`.
#' @param chains,warmup,draws,adapt_delta,max_treedepth,metric,seed,thin As for [gpu_glm()].
#' @inheritParams gpu_mle
#' @return A [gpu_posterior], with its summaries, plots and diagnostics. It holds the draws, and
#'   neither the function nor its data, so it has no predictions. `lp__` includes the Jacobian.
#' @seealso `vignette("own-model")`
#' @export
#' @examples
#' density <- function(par, x) {
#'   sum(dgamma(x, par[["shape"]], par[["rate"]], log = TRUE)) + sum(dexp(par, 0.1, log = TRUE))
#' }
#' gpu_sample(c(shape = 1, rate = 1), density, x = precip, lower = 0, seed = 1)
gpu_sample <- function(par, fn, ..., lower = -Inf, upper = Inf, method = c("bayes", "nuts"),
                       chains = 4, warmup = 1000, draws = 1000, adapt_delta = 0.8,
                       max_treedepth = 10, metric = c("dense", "diagonal"), seed = NULL, thin = 1,
                       device = NULL) {
  method <- check_choice(method, "method", c("bayes", "nuts"))
  sampling <- sampling_settings(
    chains = chains, warmup = warmup, draws = draws, adapt_delta = adapt_delta,
    max_treedepth = max_treedepth, metric = metric, seed = seed, thin = thin
  )$sampling
  bounded <- own_model(par, fn, list(...), lower, upper, device)
  names <- parameter_names(bounded$par)
  outside <- names[bounded$par <= bounded$lower | bounded$par >= bounded$upper]
  if (length(outside) > 0) {
    stop_input(
      name_list(outside), " must start strictly between `lower` and `upper`.",
      if (any(bounded$lower == bounded$upper)) " To fix a parameter, pass it in `...` instead."
    )
  }
  check_room_for_draws(draw_count(sampling), length(names), NULL, 0)
  model <- without_bounds(bounded)
  run <- with_checked_objective(model, unname(model$par), function(objective, value_at) {
    run <- run_own_sampler(objective, model, names, method, sampling)
    check_at_draws(objective, model, value_at, matrix(run$draws, ncol = length(names)))
    c(run, derivatives = objective$derivatives, device = objective$device, precision = "double")
  })
  free <- matrix(run$draws, ncol = length(names))
  for (j in which(is.finite(bounded$lower) | is.finite(bounded$upper))) {
    free[, j] <- within_bounds(free[, j], bounded$lower[[j]], bounded$upper[[j]])$value
  }
  run$draws <- free
  fit <- with_diagnostics(run, names, sampling, list(
    coefficients = setNames(colMeans(free), names), method = method, call = match.call(),
    format_version = fit_format
  ))
  structure(fit, class = c("gpu_own_posterior", "gpu_posterior"))
}

# The `value` of parameters whose bounds are all finite on the same sides, and the log `jacobian`.
within_bounds <- function(free, lower, upper) {
  if (is.finite(lower[[1]]) && is.finite(upper[[1]])) {
    log_shares <- function(x) record_operation("log_plogis", x) %||% plogis(x, log.p = TRUE)
    return(list(
      value = lower + (upper - lower) * exp(log_shares(free)),
      jacobian = log(upper - lower) + log_shares(free) + log_shares(-free)
    ))
  }
  list(value = if (is.finite(lower[[1]])) lower + exp(free) else upper - exp(free), jacobian = free)
}

# The model of numbers that have no bounds.
without_bounds <- function(model) {
  lower <- model$lower
  upper <- model$upper
  sides <- is.finite(lower) + 2 * is.finite(upper)
  kinds <- split(which(sides > 0), sides[sides > 0])
  model$value_of <- function(run, par) {
    jacobian <- 0
    for (some in kinds) {
      moved <- within_bounds(par[some], lower[some], upper[some])
      par[some] <- moved$value
      jacobian <- jacobian + sum(moved$jacobian)
    }
    run(par) + jacobian
  }
  log_gap <- function(gap) ifelse(is.finite(gap), log(gap), 0)
  above <- log_gap(model$par - lower)
  below <- log_gap(upper - model$par)
  model$par[sides > 0] <- ifelse(sides == 2, below, above - below)[sides > 0]
  model$lower[] <- -Inf
  model$upper[] <- Inf
  model
}

run_own_sampler <- function(objective, model, names, method, sampling) {
  target <- list(objective = objective$pointer, groups = NULL, names = names)
  normal <- own_approximation(objective, model)
  reason <- if (method == "bayes") {
    normal$objection %||% objection_to_proposals(target, normal, sampling$seed)
  }
  if (method == "bayes" && is.null(reason)) {
    return(c(cpp_sample_independently(target, normal, sampling, FALSE), algorithm = "independence"))
  }
  progress <- progress_bar(iteration_count(sampling), environment())
  run <- cpp_sample_nuts(target, normal, sampling, progress)
  c(run, algorithm = "nuts", reason = reason, rival = normal$rival)
}

# The normal distribution at the mode, or else a standard one around the start with an `objection`.
own_approximation <- function(objective, model) {
  start <- sound_point(objective, unname(model$par), model)
  size <- length(start)
  if (size > most_with_mode) {
    if (rises_without_end(objective, start)) stop_improper()
    objection <- paste("there are more than", most_with_mode, "parameters")
    scales <- balancing_scales(objective, start)
    return(list(centre = start, root = numeric(), scales = scales, objection = objection))
  }
  summit <- climb(objective, start, model, mode_control)
  first <- normal_at(summit, objective, model)
  if (!is.null(first)) {
    return(heaviest_mode(
      c(list(first), other_modes(objective, model, start, summit, first)),
      function(centre) cpp_objective_values(objective$pointer, cbind(centre))
    ))
  }
  # A funnel has no mode either, but it is concave in most of its parameters.
  curvatures <- -diag(cpp_objective_hessian(objective$pointer, start))
  if (summit$outcome != "converged" && isTRUE(mean(curvatures < 0) > 0.5)) stop_improper()
  scales <- pmin(1, 1 / sqrt(abs(curvatures)), na.rm = TRUE)
  list(centre = start, root = diag(scales, size), objection = "no mode of the posterior was found")
}

# Scales of at most 1 under which no row of the Hessian is much longer than 1, by Ruiz's iteration.
# Moves of random signs give the rows' lengths.
balancing_scales <- function(objective, start, turns = 5, moves = 4) {
  size <- length(start)
  signs <- sign(cpp_seeded_uniforms(5L, size * moves * turns) - 0.5)
  dim(signs) <- c(size, moves, turns)
  slope <- gradient_at(objective, start)[-(size + 1)]
  scales <- rep(1, size)
  for (turn in seq_len(turns)) {
    for (step in 10^-c(4, 7, 10, 13)) {
      moved <- cpp_objective_gradients(objective$pointer, start + step * scales * signs[, , turn])
      changes <- moved[-(size + 1), ] - slope
      if (isTRUE(all(abs(changes) < 1e50))) break
    }
    lengths <- scales * sqrt(rowMeans(changes^2)) / step
    scales <- pmin(1, scales / sqrt(replace(lengths, !is.finite(lengths), 1)))
  }
  scales
}

mode_control <- list(maxit = 200, tolerance = 1e-11, trace = FALSE)

# NULL unless the summit is a mode.
normal_at <- function(summit, objective, model) {
  spread <- covariance_at(c(summit, derivatives = objective$derivatives), model)
  root <- if (summit$outcome == "converged") or_null(t(chol(spread$covariance)))
  if (!is.null(root)) {
    list(centre = summit$point, root = root, tilt = 0 * summit$point, is_mode = TRUE)
  }
}

# These climbs take no Hessian unless they end elsewhere.
other_modes <- function(objective, model, start, summit, first) {
  move <- 2 * cpp_seeded_uniforms(3L, length(start)) - 1
  move <- move + sign(move)
  moves <- cbind(move, -move, rev(move) / 2, start - first$centre)
  roughly <- replace(mode_control, c("maxit", "tolerance"), list(50, 1e-7))
  modes <- apply(start + moves, 2, simplify = FALSE, function(from) {
    if (!all(is.finite(gradient_at(objective, from)))) {
      return(NULL)
    }
    end <- climb(objective, from, model, roughly, summit$hessian)
    is_elsewhere <- sum(forwardsolve(first$root, end$point - first$centre)^2) > 9
    if (is_elsewhere && end$value > summit$value - 20) {
      normal_at(climb(objective, end$point, model, mode_control), objective, model)
    }
  })
  Filter(Negate(is.null), modes)
}

# Along its gradient, at distances that grow beyond any plausible one, and until it is not finite.
rises_without_end <- function(objective, start) {
  slope <- gradient_at(objective, start)[seq_along(start)]
  ray <- start + outer(slope / max(abs(slope)), 2^c(-2:12, 4 * 4:15))
  values <- cpp_objective_values(objective$pointer, ray)
  known <- values[cumsum(!is.finite(values)) == 0]
  length(known) > 5 && all(diff(known) > 0)
}

stop_improper <- function() {
  stop_input(
    "`fn` rises without end, so it is no log density. It may have the wrong sign: `gpu_sample()` ",
    "takes the log density, where `gpu_mle()` takes the negative log-likelihood."
  )
}

# The recording is held against the function at the first and the last draw.
check_at_draws <- function(objective, model, value_at, draws) {
  for (row in unique(c(1, nrow(draws)))) {
    value <- value_at(draws[row, ])
    if (!isTRUE(value < 1e15)) stop_improper()
    if (objective$derivatives == "numerical") next
    check_value(cpp_objective_values(objective$pointer, cbind(draws[row, ])), value)
    scales <- pmax(abs(draws[1, ] - draws[nrow(draws), ]), 1e-8 * (1 + abs(draws[row, ])))
    if (!has_right_gradient(objective, draws[row, ], model, scales)) refuse_gradient(objective)
  }
}

#' @export
#' @rawNamespace S3method(family, gpu_own_posterior, refuse_without_rows)
#' @rawNamespace S3method(logLik, gpu_own_posterior, refuse_without_rows)
#' @rawNamespace S3method(anova, gpu_own_posterior, refuse_without_rows)
#' @rawNamespace S3method(nobs, gpu_own_posterior, refuse_without_rows)
#' @rawNamespace S3method(sigma, gpu_own_posterior, refuse_without_rows)
#' @rawNamespace S3method(rstantools::prior_summary, gpu_own_posterior, refuse_without_rows)
`$.gpu_own_posterior` <- function(x, name) {
  .subset2(x, name)
}

#' @export
formula.gpu_own_posterior <- function(x, ...) {
  refuse_without_rows()
}
