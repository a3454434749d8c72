# Accelerated failure times: the logarithm of a lifetime is `mu` plus exp(`scale`) times an error.

# The codes that survival gives a time when it has intervals.
censorings <- c(right = 0, none = 1, left = 2, interval = 3)

surv_columns <- function(y, types, what) {
  if (!inherits(y, "Surv")) stop_response("made by `survival::Surv()`", y)
  type <- attr(y, "type")
  if (!type %in% types) {
    stop_input("This family takes ", what, ", and not a `Surv()` of the type \"", type, "\".")
  }
  y <- unclass(y)
  setNames(lapply(seq_len(ncol(y)), function(j) unname(y[, j])), colnames(y))
}

stop_no_events <- function() {
  stop_input("There are no events: every time is censored, so the model has nothing to estimate.")
}

lifetime_response <- function(y, is_used, shape) {
  types <- c("right", "left", "interval")
  columns <- surv_columns(y, types, "right, left or interval censoring")
  status <- if (attr(y, "type") == "left") 2 - columns$status else columns$status
  time <- columns[[1]]
  end <- columns$time2
  # An interval from 0 has only an end.
  if (!is.null(end)) {
    is_left <- which(status == censorings[["interval"]] & time == 0)
    time[is_left] <- end[is_left]
    status[is_left] <- censorings[["left"]]
  }
  checked_numbers(time + 0 * status, is_used, "times above 0", function(time) time > 0)
  found <- censorings[censorings %in% status[is_used]]
  if (is.null(shape) && all(found == censorings[["right"]])) stop_no_events()
  columns <- list(time = time, status = status)
  if ("interval" %in% names(found)) columns$end <- end
  list(columns = columns, shape = list(censorings = names(found)))
}

# It computes only the kinds of censoring that the data have.
lifetime_density <- function(errors, found) {
  function(y, mu, scale) {
    log_time <- log(y[, "time"])
    z <- (log_time - mu) * exp(-scale)
    of_kind <- function(kind) {
      switch(kind,
        none = errors$density(z) - scale - log_time,
        right = errors$above(z),
        left = errors$below(z),
        interval = errors$between(z, (log(y[, "end"]) - mu) * exp(-scale))
      )
    }
    value <- of_kind(found[[1]])
    for (kind in found[-1]) {
      value <- ifelse(y[, "status"] == censorings[[kind]], of_kind(kind), value)
    }
    value
  }
}

times_outcome <- function(f) {
  new_outcome(f, argument = "times", is_valid = function(at) at >= 0, wanted = "times from 0 on")
}

# The logarithm of the mean of exp(spread * error).
log_mean_factors <- list(
  cloglog = function(spread) lgamma(1 + spread),
  probit = function(spread) spread^2 / 2,
  logit = function(spread) ifelse(spread < 1, log(pi * spread / sinpi(spread)), Inf)
)

lifetime_kind <- function(errors_link) {
  list(
    links = "log", formulas = c(scale = ~1), specials = "cluster", response = lifetime_response,
    define = function(family, shape) {
      errors <- errors_of(errors_link)
      log_factor <- followed(log_mean_factors[[errors_link]])
      quantile <- function(y, mu, scale) exp(mu + exp(scale) * errors$quantile(y))
      list(
        parts = list(
          mu = new_part(follows_start = TRUE),
          scale = new_part("own", prefix = "scale_", lone = "Log(scale)")
        ),
        density = lifetime_density(errors, shape$censorings),
        outcomes = list(
          response = new_outcome(function(y, mu, scale) exp(mu)),
          mean = new_outcome(function(y, mu, scale) exp(mu + log_factor(exp(scale)))),
          quantile = new_outcome(
            quantile, c(0.1, 0.9), argument = "p", is_valid = function(p) p > 0 & p < 1,
            wanted = "probabilities between 0 and 1"
          ),
          survival = times_outcome(function(y, mu, scale) {
            exp(errors$above((log(y) - mu) * exp(-scale)))
          }),
          hazard = times_outcome(function(y, mu, scale) {
            z <- (log(y) - mu) * exp(-scale)
            exp(errors$density(z) - errors$above(z) - scale) / y
          }),
          scale = new_outcome(function(y, mu, scale) exp(scale))
        ),
        guess = log, expected = "mean",
        starts = function(model, spread) list(scale = log(spread)),
        random = function(mu, scale) quantile(runif(length(mu)), mu, scale)
      )
    }
  )
}
