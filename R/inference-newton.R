# The core's Newton's method, for a function whose steps R finds. A state is a list with its
# `point`, and `here` is the first.
# - `state_at(point, here)` gives the state at a point that is tried.
# - `rise(there, here)` is positive if that is an improvement. Otherwise the step is halved.
# - `step_from(here)` gives the next step, or NULL at the end. It sees each state that is reached.
# The result is the last of those.
ascend <- function(here, state_at, rise, step_from, most_steps) {
  tried <- here
  rise_to <- function(point) {
    tried <<- state_at(point, here)
    rise(tried, here)
  }
  from_tried <- function() {
    here <<- tried
    step_from(here)
  }
  cpp_ascend(here$point, rise_to, from_tried, most_steps)
  here
}

# The same for one parameter, whose states have a `slope`, a `step` and whether that `is_last`. The
# slopes at the two ends of a move tell its rise, so no values are needed.
ascend_line <- function(here, state_at, most_steps) {
  ascend(
    here, state_at,
    rise = function(there, here) {
      if (there$is_last) Inf else (there$point - here$point) * (there$slope + here$slope) / 2
    },
    step_from = function(here) if (!here$is_last) here$step, most_steps
  )
}
