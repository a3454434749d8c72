# Numbers the times of a Cox model's events, and finds those at which each row is at risk.

# From 1 on, or NULL without strata.
stratum_codes <- function(frame, layout) {
  if (length(layout$strata) > 0) combined_codes(lapply(frame[layout$strata], as.integer))
}

# The `ranks` of the times, and the `firsts` of each rank. As in coxph(), times that differ only by
# rounding have one rank.
ranked_times <- function(times) {
  ranked <- ranked_values(times)
  values <- ranked$distinct
  is_new <- c(TRUE, diff(values) > sqrt(.Machine$double.eps) * max(1, mean(abs(values))))
  list(
    ranks = if (all(is_new)) ranked$codes else cumsum(is_new)[ranked$codes], firsts = values[is_new]
  )
}

# The times of events as the core takes them, with their `values` and `strata`, and the rows'
# `exits` and `entries`.
event_times <- function(model, layout) {
  y <- model$responses
  is_idle <- if (!is.null(model$weights)) model$weights == 0
  ranked <- ranked_times(if (is.null(y$start)) y$time else c(y$time, y$start))
  count <- length(ranked$firsts)
  strata <- stratum_codes(model$frame, layout)
  key_of <- function(places) {
    ranks <- rows_of(ranked$ranks, places)
    if (is.null(strata)) ranks else ranks + (strata - 1) * as.double(count)
  }
  ends <- key_of(seq_along(y$time))
  is_event <- y$status == 1
  if (!is.null(is_idle)) is_event[is_idle] <- FALSE
  at_events <- ends[is_event]
  keys <- if (is.null(strata)) {
    which(tabulate(at_events, count) > 0)
  } else {
    sort(unique(at_events))
  }
  own_strata <- (keys - 1) %/% count + 1
  # Counted from 0, and the number of times for none.
  last_time <- function(key) {
    found <- if (is.null(strata)) {
      findInterval(seq_len(count), keys)[key]
    } else {
      findInterval(key, keys)
    }
    if (!is.null(strata)) found[c(0, own_strata)[found + 1] != strata] <- 0L
    found[is_idle] <- 0L
    c(length(keys), seq_along(keys) - 1L)[found + 1L]
  }
  last <- last_time(ends)
  starts <- if (!is.null(y$start)) key_of(length(y$time) + seq_along(y$start))
  if (any(starts >= ends & is_event)) {
    stop_input("An event has a start and a stop that differ only by rounding.")
  }
  at <- last[is_event] + 1L
  events <- tabulate(at, length(keys))
  list(
    values = ranked$firsts[(keys - 1) %% count + 1], strata = own_strata,
    starts_stratum = !duplicated(own_strata), events = events,
    weights = if (is.null(is_idle)) events else as.vector(rowsum(model$weights[is_event], at)),
    exits = 2L * last + is_event, entries = if (!is.null(starts)) last_time(starts)
  )
}
