# A user's function as an objective for the core, which maximises it or samples from it.

# Each recording costs two runs of the function, so one that keeps taking new branches gains
# nothing.
most_recordings <- 200
# A GPU pays where the long steps of a recording have so many elements in all.
least_gpu_work <- 1e6

# `value_of(run, par)` gives what is maximised at `par`, where run(par) calls `fn`.
own_model <- function(par, fn, arguments, lower = -Inf, upper = Inf, device = NULL,
                      value_of = function(run, par) run(par)) {
  if (missing(par) || missing(fn)) stop_input("`par` and `fn` must both be given.")
  if (!is.function(fn)) stop_must_be("fn", "a function", fn)
  check_device(device)
  par <- checked_start(par)
  lower <- checked_bound(lower, "lower", par)
  upper <- checked_bound(upper, "upper", par)
  if (any(lower > upper)) stop_input("`lower` must not be above `upper`.")
  list(
    par = par, fn = fn, arguments = arguments, lower = lower, upper = upper, device = device,
    value_of = value_of
  )
}

checked_start <- function(par) {
  par <- to_host(par)
  if (is.list(par) && all(lengths(par) == 1)) par <- unlist(par)
  if (is.list(par)) {
    stop_input("`par` must be a vector. Give `unlist(par)`, and call `relist()` on it in `fn`.")
  }
  if (!is.numeric(par) || length(par) == 0) stop_must_be("par", "finite numbers", par)
  is_bad <- !is.finite(par)
  if (any(is_bad)) {
    stop_input("`par` must be finite, and is not at ", name_list(parameter_names(par)[is_bad]), ".")
  }
  setNames(as.double(par), names(par))
}

# Names choose the parameters, if `par` has them. The others then have no bound on that side.
checked_bound <- function(bound, name, par) {
  if (is.list(bound)) bound <- unlist(bound)
  must_be <- "one number, one for each parameter, or numbers named as in `par`"
  if (!is.numeric(bound) || anyNA(bound)) stop_must_be(name, must_be, bound)
  is_named <- !is.null(names(bound)) && all(names(bound) %in% setdiff(names(par), "")) &&
    !anyDuplicated(names(bound)) && !anyDuplicated(names(par))
  if (!is_named && is_by_position(bound, par)) {
    return(rep_len(as.double(bound), length(par)))
  }
  places <- places_of_names(names(bound), names(par))
  unknown <- setdiff(names(bound)[lengths(places) == 0], "")
  if (length(unknown) > 0) {
    stop_input("`", name, "` names ", name_list(unknown), ", which `par` does not have.")
  }
  is_unclear <- any(lengths(places) == 0, duplicated(unlist(places)), duplicated(names(par)))
  if (length(places) == 0 || is_unclear) stop_must_be(name, must_be, bound)
  none <- rep(if (name == "lower") -Inf else Inf, length(par))
  replace(none, unlist(places), rep(bound, lengths(places)))
}

# Other names count for nothing, as in optim(), unless they seem to be meant to choose.
is_by_position <- function(bound, par) {
  if (is.null(names(bound)) || is.null(names(par))) {
    return(length(bound) %in% c(1, length(par)))
  }
  length(bound) == length(par) &&
    !any(nzchar(names(bound)) & names(bound) %in% names(par) & names(bound) != names(par))
}

parameter_names <- function(par) {
  names <- names(par) %||% character(length(par))
  is_blank <- is.na(names) | !nzchar(names)
  make.unique(replace(names, is_blank, paste0("par[", which(is_blank), "]")))
}

# As a function of the parameters alone. Its call holds no data, which a message would print.
with_arguments <- function(fn, arguments) {
  do.call(function(...) function(par) fn(par, ...), arguments, quote = TRUE)
}

as_one_value <- function(value) {
  if (is.object(value) && !is_recorded(value) && length(value) == 1) value <- as.vector(value)
  if (!(is.numeric(value) || is.logical(value)) || length(value) != 1) {
    stop_input("`fn` must return one number, not ", describe_value(value), ".")
  }
  value
}

# The value in plain R. An error counts as a point that is not valid, unless it `is_start`.
plain_values <- function(model) {
  call <- with_arguments(model$fn, model$arguments)
  run <- function(par) as_one_value(call(par))
  last <- NULL
  function(point, is_start = FALSE) {
    if (!is_start && identical(point, last$point)) {
      return(last$value)
    }
    compute <- function() {
      as.double(suppressWarnings(model$value_of(run, setNames(point, names(model$par)))))
    }
    value <- if (is_start) {
      as_input_error(compute(), "`fn` stopped at the start")
    } else {
      tryCatch(compute(), error = function(error) NaN)
    }
    last <<- list(point = point, value = value)
    value
  }
}

is_na_value <- function(x) {
  is.na(x) && !is.nan(x)
}

check_at_start <- function(value_at, point) {
  value <- repeatable_value(value_at, point)
  if (!is.finite(value)) {
    stop_input("`fn` is not finite at `par`", if (is_na_value(value)) {
      ", but NA. Look for missing data, a factor used as a number, and a wrong index of `par`."
    } else {
      ". Start from a point where the model is valid."
    })
  }
}

repeatable_value <- function(value_at, point) {
  seed <- globalenv()$.Random.seed
  value <- value_at(point, is_start = TRUE)
  draws <- !identical(seed, globalenv()$.Random.seed)
  if (draws && !identical(value, value_at(point, is_start = TRUE))) {
    stop_input(
      "`fn` is random: it gives different values at one point. Draw its random numbers once, ",
      "outside it."
    )
  }
  value
}

# Leaves all of the work that needs a recording. `why` ends a sentence about `fn`.
give_up_recording <- function(...) {
  stop(structure(
    list(message = paste0(...), call = NULL), class = c("gpubase_unrecordable", "condition")
  ))
}

# The core calls these two: when a number with a derivative is read, and at the next step after that
# or after too many.
note_leak <- function() {
  following$leak <- following$leak %||% call_in_users_code(sys.nframe() - 1)
}

abandon_recording <- function(most_steps) {
  if (is.null(following$leak)) {
    give_up_recording("takes more than ", whole_number(most_steps), " steps")
  }
  give_up_recording("has a step that cannot be differentiated, ", following$leak)
}

# The innermost call that the user's own code has made, up to this frame.
call_in_users_code <- function(frame) {
  frames <- seq_len(frame)[-seq_len(following$depth)]
  is_users <- vapply(frames, function(n) !is_packaged(sys.function(n)), NA)
  # The function itself may be in a package.
  if (!any(is_users)) is_users <- vapply(frames, function(n) !is_from_r(sys.function(n)), NA)
  parents <- sys.parents()
  made <- frames[!is_users & frames > max(0, frames[is_users])]
  calls <- made[parents[made] %in% c(frames[is_users], made) & !vapply(made, is_evaluator, NA)]
  # Our own frames have only evaluated an argument.
  calls <- Filter(function(n) !is_ours(sys.function(n)), calls)
  if (length(calls) == 0) {
    return("where it reads a number with one of R's primitives, such as `:`")
  }
  paste0("in `", sub("^(.{60}).+", "\\1 ...", deparse1(as_written(calls[[1]]))), "`")
}

is_ours <- function(f) {
  !is.primitive(f) && identical(topenv(environment(f)), topenv())
}

is_evaluator <- function(frame) {
  name <- deparse1(sys.call(frame)[[1]])
  grepl("^(eval|with|try|suppress|withCalling|doTry|[lsvm]?apply|Map|FUN|do.call|local)", name)
}

have_one_value <- function(recorded, plain) {
  is_close <- isTRUE(abs(recorded - plain) <= 1e-8 * (1 + abs(plain)))
  if (is.finite(plain)) is_close else !is.finite(recorded)
}

check_value <- function(recorded, plain) {
  if (!have_one_value(recorded, plain)) {
    give_up_recording("differs from its recording by ", format(abs(plain - recorded), digits = 3))
  }
}

# The CPU stands in for a card without doubles, and for a default card on a small model. Data
# that are on a device already have that as their `home`.
device_for_work <- function(device, work, home = NULL) {
  named <- if (!is.null(device) && device != "auto") device
  id <- named %||% home %||% if (work >= least_gpu_work) cpp_default_device() else "cpu"
  if (cpp_has_doubles(id) && work > 0) id else "cpu"
}

# Gives work(session), during which the steps on the parameters at `point` are recorded.
while_recording <- function(point, work, watch = function(name, home, value) NULL) {
  outer <- as.list(following)
  list2env(list(watch = watch, leak = NULL, reset = NULL, depth = sys.nframe() + 1), following)
  following$warns <- following$chooses <- FALSE
  session <- cpp_new_session(point)
  before <- cpp_switch_session(session)
  # Compiling code that runs once would take longer than running it.
  jit <- compiler::enableJIT(0)
  on.exit({
    compiler::enableJIT(jit)
    for (reset in rev(following$reset)) reset()
    cpp_switch_session(before)
    cpp_close_session(session)
    list2env(outer, following)
  })
  work(session)
}

# The value of `code`. An error in it ends the recording, unless the function is not valid there.
as_recorded <- function(code, is_valid = TRUE) {
  tryCatch(suppressWarnings(code), error = function(error) {
    if (!is.null(following$leak)) abandon_recording()
    if (is_valid) {
      give_up_recording("runs in plain R, but stopped while it was recorded, with ", why(error))
    }
    NaN
  })
}

# Runs the function once on recorded parameters, and gives the session. `state` has the `workbench`
# of all its recordings, which the first one chooses.
record_at <- function(point, model, value_at, state, watch) {
  expected <- value_at(point)
  while_recording(point, watch = watch, function(session) {
    if (!is.null(model$resident)) replace_session(state, session)
    result <- as_recorded(recorded_value(model), is.finite(expected))
    state$chooses <- isTRUE(state$chooses) || following$chooses
    if (is.null(state$workbench)) {
      state$device <- device_for_work(model$device, cpp_device_work(), cpp_recording_home())
      state$workbench <- cpp_workbench(state$device)
    }
    check_value(cpp_finish_recording(result, state$workbench), expected)
    session
  })
}

# A run on resident data leaves no recorded vector behind, so its arrays need not wait for R's
# collector.
replace_session <- function(state, session) {
  if (!is.null(state$session)) cpp_drop_recording(state$session)
  state$session <- session
}

why <- function(error) {
  call <- conditionCall(error)
  paste0(
    dQuote(sub("\n.*", "", conditionMessage(error)[[1]]), FALSE),
    if (is.call(call)) paste0(" in `", substr(deparse1(call[[1]]), 1, 60), "()`")
  )
}

recorded_value <- function(model) {
  if (!is.null(model$resident)) {
    return(resident_value(model, cpp_recorded_parameters(model$par)))
  }
  call <- with_arguments(for_recording(model$fn), lapply(model$arguments, for_recording))
  model$value_of(function(par) as_one_value(call(par)), cpp_recorded_parameters(model$par))
}

# An environment with the core's `pointer`, the kind of its `derivatives`, and its `device`.
recorded_objective <- function(model, value_at, watch = function(name, home, value) NULL) {
  state <- list2env(list(derivatives = "automatic", device = "cpu", recordings = 0))
  state$pointer <- cpp_recorded_objective(length(model$par), function(point) {
    state$recordings <- state$recordings + 1
    if (state$recordings > most_recordings) {
      give_up_recording("took more than ", most_recordings, " different ways through its tests")
    }
    record_at(point, model, value_at, state, watch)
  })
  state
}

differenced_objective <- function(model, value_at) {
  list2env(list(
    derivatives = "numerical", device = "cpu",
    pointer = cpp_differenced_objective(value_at, model$lower, model$upper)
  ))
}

release_objective <- function(objective) {
  cpp_objective_release(objective$pointer)
  replace_session(objective, NULL)
  if (!is.null(objective$workbench)) cpp_workbench_release(objective$workbench)
}

announce_differences <- function(condition, subject = "`fn`") {
  text <- paste0(
    "gpubase uses finite differences, which take several calls for each parameter, because ",
    subject, " ", conditionMessage(condition), ".\n"
  )
  message(structure(
    list(message = text, call = NULL),
    class = c("gpubase_derivative_message", "message", "condition")
  ))
}

# work(objective) with automatic derivatives, or else all over again with numerical ones.
with_objective <- function(model, value_at, work, is_recordable = TRUE) {
  attempt <- function(objective) {
    on.exit(release_objective(objective))
    work(objective)
  }
  if (!is_recordable) {
    return(attempt(differenced_objective(model, value_at)))
  }
  tryCatch(attempt(recorded_objective(model, value_at)), gpubase_unrecordable = function(cause) {
    announce_differences(cause)
    attempt(differenced_objective(model, value_at))
  })
}

gradient_at <- function(objective, point) {
  c(cpp_objective_gradients(objective$pointer, `dim<-`(point, c(length(point), 1L))))
}

has_right_gradient <- function(objective, point, model, scales = pmax.int(abs(point), 1)) {
  if (objective$derivatives == "numerical") {
    return(all(is.finite(gradient_at(objective, point))))
  }
  cpp_has_right_gradient(objective$pointer, point, scales, model$lower, model$upper)
}

# At a special value, such as 0 for Box and Cox's power, a function may take a branch that is right
# in value alone. This is a point near `point` where the gradient is right.
sound_point <- function(objective, point, model, must_move = FALSE) {
  moves <- (cpp_seeded_uniforms(1L, length(point)) + 0.5) * ifelse(point == 0, 1, abs(point))
  for (share in c(if (!must_move) 0, 1e-2, -1e-2, 1e-4, -1e-4)) {
    moved <- point + share * moves
    is_outside <- moved < model$lower | moved > model$upper
    moved[is_outside] <- (point - share * moves)[is_outside]
    moved <- pmin.int(pmax.int(moved, model$lower), model$upper)
    if (has_right_gradient(objective, moved, model)) {
      return(moved)
    }
  }
  refuse_gradient(objective)
}

refuse_gradient <- function(objective) {
  if (objective$derivatives == "automatic") {
    give_up_recording("changes otherwise than the derivatives of its steps say")
  }
  stop_input("`fn` is not finite on either side of `par`. Start further inside the valid range.")
}
