#' Maximise your own likelihood
#'
#' `gpu_mle()` takes the function that you would give to [optim()], unchanged, and minimises it. It
#' [records][gpubase-recording] the function's steps once, and then replays them with exact first
#' and second derivatives, on a GPU if the data are large. `gpu_gradient()` gives those first
#' derivatives to any other optimiser.
#'
#' The method is Newton's, with quasi-Newton updates between exact Hessians. It needs no scaling of
#' the parameters, never leaves the bounds, and steps back from `Inf`, `NaN` and errors. It cannot
#' move a parameter in which `fn` only jumps, such as a change point: fit each candidate. The
#' standard errors come from the Hessian, so they are right only if `fn` is the whole negative
#' log-likelihood, up to a constant.
#'
#' A warning of class `gpubase_convergence_warning` says if the fit did not converge, or which
#' parameters are not identified. Those, and any that end on a bound, have no standard error. It is
#' a `gpubase_input_error` if `fn` is not finite at the start, is random, or falls without end, as a
#' log-likelihood with the wrong sign does.
#'
#' @param par The starting values. `fn` gets a vector with their names. There may be at most 5,000.
#' @param fn A function of the parameters, and then of `...`, that returns one number.
#' @param ... Further arguments for `fn`.
#' @param lower,upper One bound for all parameters, one for each, or bounds for those that they
#'   name. Equal bounds fix a parameter.
#' @param control A list. A negative `fnscale` maximises `fn`. `maxit = 500` limits the iterations,
#'   `reltol = 1e-8` is as strict as a millionth of that is in `optim()`, and `trace` prints each
#'   value. The other entries of `optim()`'s list are taken, and are not needed.
#' @param gr,method,hessian These are taken so that a call of `optim()` carries over, and are not
#'   needed.
#' @param device An id from [gpu_devices()]. By default the CPU fits a small model, and the default
#'   device a large one. The CPU also stands in for a card without doubles, and for any card if all
#'   the vectors of `fn` are short.
#' @return `gpu_mle()` returns a [gpu_fit]. It has the elements `par`, `value`, `counts`,
#'   `convergence`, `message` and `hessian` of `optim()`, the `device` that did the work, and
#'   `derivatives`, which is `"automatic"` or `"numerical"`. It keeps `fn` and its arguments for
#'   `confint()`, so a saved fit holds those data. It does not hold global variables that `fn`
#'   reads.
#'
#'   `gpu_gradient()` returns a function with the arguments of `fn`. It records `fn` again whenever
#'   a further argument, or a variable that `fn` reads, has changed. If `fn` reads something that
#'   could change unseen, such as an environment or a formula, it is recorded in every call.
#' @seealso [gpu_sample()] for the posterior, and `vignette("own-model")`.
#' @export
#' @examples
#' weibull <- function(par, speed, dist) {
#'   -sum(dweibull(dist, par[["shape"]], exp(par[["a"]] + par[["b"]] * log(speed)), log = TRUE))
#' }
#' start <- c(shape = 1, a = 0, b = 1)
#' fit <- gpu_mle(start, weibull, speed = cars$speed, dist = cars$dist)
#' summary(fit)
#' confint(fit)
#'
#' gpu_gradient(weibull)(start, cars$speed, cars$dist)
gpu_mle <- function(par, fn, ..., lower = -Inf, upper = Inf, control = list(), gr = NULL,
                    method = NULL, hessian = TRUE, device = NULL) {
  control <- climb_control(control)
  model <- own_model(par, fn, list(...), lower, upper, device, times_sign(control$sign))
  if (length(model$par) > most_maximised) {
    stop_input("`par` can have at most ", whole_number(most_maximised), " parameters.")
  }
  start <- pmin.int(pmax.int(unname(model$par), model$lower), model$upper)
  summit <- with_checked_objective(model, start, function(objective, value_at) {
    best_summit(objective, start, model, control, value_at)
  })
  has_run_off <- summit$outcome != "converged" && any(abs(summit$point) > 1e30 * (1 + abs(start)))
  if (summit$outcome == "unbounded" || has_run_off) stop_unbounded(control$sign)
  new_own_fit(summit, model, control, match.call())
}

# Each iteration factorises a dense matrix of this order.
most_maximised <- 5000

times_sign <- function(sign) {
  force(sign)
  function(run, par) sign * run(par)
}

climb_control <- function(control) {
  unneeded <- c(
    "parscale", "ndeps", "abstol", "alpha", "beta", "gamma", "REPORT", "warn.1d.NelderMead", "type",
    "lmm", "factr", "pgtol", "temp", "tmax"
  )
  given <- list(fnscale = 1, maxit = 500, reltol = 1e-8, trace = 0)
  if (!is.list(control) || sum(names(control) %in% c(names(given), unneeded)) != length(control)) {
    stop_input("`control` must be a list with names such as ", name_list(names(given)), ".")
  }
  given[names(control)] <- control
  if (!is_one_number(given$fnscale) || given$fnscale == 0) {
    stop_must_be("control$fnscale", "a number other than 0", given$fnscale)
  }
  check_count(given$maxit, "control$maxit", 0)
  check_fraction(given$reltol, "control$reltol")
  list(
    sign = -sign(given$fnscale), maxit = given$maxit, tolerance = max(1e-6 * given$reltol, 1e-15),
    trace = isTRUE(given$trace > 0)
  )
}

climb <- function(objective, start, model, control, hessian = NULL) {
  report <- if (control$trace) function(value) cat("value", format(control$sign * value), "\n")
  cpp_climb(
    objective$pointer, start, model$lower, model$upper, control$maxit, control$tolerance, hessian,
    report
  )
}

# A plateau, as where the components of a mixture are equal, need not be the maximum. So a climb
# that ends on one is tried again, from around its end and from around the start.
best_summit <- function(objective, start, model, control, value_at) {
  best <- checked_summit(objective, start, model, control, value_at)
  moves <- matrix(cpp_seeded_uniforms(2L, 4 * length(start)) - 0.5, ncol = 4)
  for (turn in 1:4) {
    is_flat <- best$outcome == "converged" && any(covariance_at(best, model)$is_unidentified)
    if (!is_flat && best$outcome != "stalled") break
    centre <- if (turn %% 2 == 1) best$point else start
    moved <- centre + c(0.2, 0.2, 0.02, 1)[[turn]] * moves[, turn] * pmax.int(abs(centre), 1)
    moved <- pmin.int(pmax.int(moved, model$lower), model$upper)
    if (!all(is.finite(gradient_at(objective, moved)))) next
    found <- checked_summit(objective, moved, model, control, value_at)
    if (found$value > best$value + 1e-6 * (1 + abs(best$value))) best <- found
  }
  best
}

# The recording is held against the function at both ends of the climb.
checked_summit <- function(objective, start, model, control, value_at) {
  for (attempt in 1:3) {
    summit <- climb(objective, sound_point(objective, start, model, attempt > 1), model, control)
    start <- summit$point
    if (objective$derivatives == "automatic" && summit$outcome != "unbounded") {
      check_value(summit$value, value_at(start))
      sizes <- pmax.int(abs(start), 1)
      errors <- pmin.int(1 / sqrt(abs(diag(summit$hessian))), sizes, na.rm = TRUE)
      is_right <- has_right_gradient(objective, start, model, pmax.int(errors, 1e-12 * abs(start)))
      if (!is_right || !all(is.finite(summit$hessian))) next
    }
    return(c(summit, derivatives = objective$derivatives, device = objective$device))
  }
  refuse_gradient(objective)
}

stop_unbounded <- function(sign) {
  stop_input(
    "`fn` ", if (sign < 0) "falls" else "rises", " without end, so there is no maximum of the ",
    "likelihood. It may have the wrong sign: `gpu_mle()` minimises a negative log-likelihood, and ",
    "maximises only with `control = list(fnscale = -1)`. Otherwise a parameter needs a bound."
  )
}

new_own_fit <- function(summit, model, control, call) {
  names <- parameter_names(model$par)
  spread <- covariance_at(summit, model)
  dimnames(spread$covariance) <- list(names, names)
  problem <- switch(summit$outcome,
    `out of iterations` = paste("No convergence in", control$maxit, "iterations. Raise `maxit`."),
    stalled = paste(
      "No convergence: no step improves `fn`, although its gradient is not 0. The maximum may lie",
      "at a jump, a kink or the edge of the valid range. Give that edge as `lower` or `upper`."
    ),
    converged = if (any(spread$is_unidentified)) {
      paste0(
        "The curvature does not identify ", name_list(names[spread$is_unidentified]), ", so their ",
        "standard errors are NA. The likelihood is flat there, has a kink, or rises towards ",
        "infinity. If it moves in jumps, as with a change point, other starts may do better.",
        if (summit$value == 0) " `fn` is 0, which `na.rm` can cause by dropping all its terms."
      )
    }
  )
  if (!is.null(problem)) warn_gpubase("convergence", problem)
  hessian <- control$sign * summit$hessian
  if (!is.null(names(model$par))) dimnames(hessian) <- rep(list(names(model$par)), 2)
  structure(class = c("gpu_mle", "gpu_fit"), list(
    par = setNames(summit$point, names(model$par)), value = control$sign * summit$value,
    counts = c(`function` = summit$evaluations, gradient = summit$evaluations),
    convergence = switch(summit$outcome, converged = 0L, stalled = 52L, 1L), message = problem,
    hessian = hessian, coefficients = setNames(summit$point, names), vcov = spread$covariance,
    loglik = summit$value, df = sum(model$lower < model$upper), iter = summit$iterations,
    at_bound = names[!spread$is_free], derivatives = summit$derivatives, device = summit$device,
    call = call, model = model[c("fn", "arguments", "lower", "upper", "device")], control = control,
    format_version = fit_format
  ))
}

# The inverse of the information, with NA for the parameters that are not free or not identified.
covariance_at <- function(summit, model) {
  is_free <- summit$point > model$lower & summit$point < model$upper
  count <- length(is_free)
  covariance <- matrix(NA_real_, count, count)
  curvatures <- -diag(summit$hessian)
  is_finite <- is.finite(rowSums(summit$hessian[, is_free, drop = FALSE]))
  is_curved <- is_free & is_finite & curvatures > 0
  is_known <- is_curved
  if (any(is_curved)) {
    scales <- 1 / sqrt(curvatures[is_curved])
    parts <- eigen(-summit$hessian[is_curved, is_curved] * tcrossprod(scales), symmetric = TRUE)
    is_flat <- parts$values < if (summit$derivatives == "automatic") 1e-10 else 1e-6
    root <- scales * parts$vectors[, !is_flat, drop = FALSE]
    inverse <- root %*% (t(root) / parts$values[!is_flat])
    covariance[is_curved, is_curved] <- inverse
    # On its way to infinity, a parameter's Newton step stays long while the gain vanishes.
    sizes <- pmax.int(abs(summit$point[is_curved]), 1)
    step <- abs(inverse %*% summit$gradient[is_curved]) / sizes
    is_running <- summit$outcome == "converged" & step > 2e-3
    is_known[is_curved] <- rowSums(parts$vectors[, is_flat, drop = FALSE]^2) < 1e-6 & !is_running
  }
  covariance[!is_known, ] <- covariance[, !is_known] <- NA
  list(covariance = covariance, is_free = is_free, is_unidentified = is_free & !is_known)
}
