# What runs on a cluster's worker.

# For each id of shards, an environment with its `parts`, `device` and `threads`, and during a fit
# its `frames`, `models` and `rows`.
held <- new.env(parent = emptyenv())

serve_request <- function(request) {
  forget_parts(request$abandoned)
  reply <- list(tag = request$tag)
  note_warning <- function(warning) {
    reply$warnings <<- utils::head(union(reply$warnings, conditionMessage(warning)), 20)
    invokeRestart("muffleWarning")
  }
  note_error <- function(error) {
    kinds <- c("device", "memory", "compile", "input")
    is_kind <- inherits(error, paste0("gpubase_", kinds, "_error"), which = TRUE) > 0
    reply$error <<- list(kind = c(kinds[is_kind], "input")[[1]], message = conditionMessage(error))
    NULL
  }
  task <- function() do.call(request$task, request$arguments, quote = TRUE, envir = topenv())
  value <- tryCatch(
    withCallingHandlers(with_settings(held[[request$id]], task()), warning = note_warning),
    error = note_error
  )
  c(reply, list(value = value))
}

with_settings <- function(state, expr) {
  if (!is.null(state)) {
    old_device <- gpu_device(state$device)
    old_options <- options(gpubase.threads = getOption("gpubase.threads", state$threads))
    on.exit({
      gpu_device(old_device)
      options(old_options)
    })
  }
  expr
}

host_name <- function(version) {
  ours <- getNamespaceVersion("gpubase")
  if (ours != version) stop_gpubase("device", "It has gpubase ", ours, ", not ", version, ".")
  Sys.info()[["nodename"]]
}

# `place` counts this worker among the `neighbours` on its host.
load_parts <- function(id, load, parts, place, neighbours) {
  state <- list2env(parent = emptyenv(), list(
    device = device_in_turn(place), threads = max(1, cpp_default_threads() %/% neighbours)
  ))
  state$parts <- with_settings(state, for_each_part(parts, load))
  held[[id]] <- state
  names <- lapply(Filter(length, state$parts), function(part) if (is.list(part)) names(part))
  rows_in <- function(x) if (is.list(x) && !is.data.frame(x)) NROW(x[1][[1]]) else NROW(x)
  list(
    device = state$device, rows = sum(vapply(state$parts, rows_in, 0)),
    names = unname(names)
  )
}

# An NVIDIA card is listed twice, so the turns go round the devices that are like the default.
device_in_turn <- function(place) {
  default <- gpu_device()
  if (default %in% c("cpu", "auto") || nzchar(Sys.getenv("GPUBASE_DEVICE"))) {
    return(default)
  }
  all <- gpu_devices()
  like <- all[all$id == default, ]
  ids <- all$id[all$backend == like$backend & all$kind == like$kind & all$double]
  union(default, ids)[[(place - 1) %% length(union(default, ids)) + 1]]
}

# As Map() over named parts, but an error says which part it was about.
for_each_part <- function(parts, f, ...) {
  Map(function(part, label, ...) {
    withCallingHandlers(f(part, ...), error = function(error) {
      error$message <- paste0("in `", label, "`: ", conditionMessage(error))
      stop(error)
    })
  }, parts, names(parts), ...)
}

forget_parts <- function(ids) {
  rm(list = intersect(ids, names(held)), envir = held)
}

state_of <- function(id) {
  held[[id]] %||% stop_input("It no longer has these shards. Call `gpu_shards()` again.")
}

parts_of <- function(reference) {
  for_each_part(state_of(reference$id)$parts, function(part) {
    for (name in if (length(part) > 0) reference$path) {
      if (!is.list(part) || !name %in% names(part)) stop_input("There is no element `", name, "`.")
      part <- part[[name]]
    }
    part
  })
}

summarise_parts <- function(reference, question, device) {
  parts <- Filter(length, parts_of(reference))
  for_each_part(parts, function(part) check_numbers(part, "x"))
  cpp_summarise_parts(parts, question, device)
}
