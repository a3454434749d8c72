# A function with large data, run on copies of them that stay on a device. Its steps on the data
# alone are then computed there, and so is the value against which its recording is checked.

# A shorter vector stays with the host, as a recording's short steps do.
least_resident_length <- 4096

# An environment with the `code` of the model, its `device`, the user's `arrays` there and our
# `uploads`. NULL if the model is better run in plain R.
resident_data <- function(model) {
  if (identical(model$device, "cpu") && !any(vapply(model$arguments, is_gpu_array, NA))) {
    return(NULL)
  }
  # A small model should not wait while all of R's own names are looked up.
  code <- code_in_sight(model, function(names, home) names[names %in% scope_of(home)$own])
  data <- long_vectors(c(model$arguments, lapply(code, `[[`, "values")))
  size <- sum(lengths(data))
  if (size < least_gpu_work) {
    return(NULL)
  }
  arrays <- Filter(is_gpu_array, data)
  homes <- unique(vapply(arrays, cpp_array_device, ""))
  device <- device_for_work(model$device, size, if (length(homes) > 0) homes[[1]])
  if (all(homes == device) && (device != "cpu" || length(arrays) > 0)) {
    code <- code_in_sight(model, function(names, home) names[vapply(names, exists, NA, home)])
    list2env(list(code = code, device = device, arrays = arrays, uploads = list()))
  }
}

long_vectors <- function(x) {
  if (is.list(x)) {
    return(do.call(c, lapply(unname(unclass(x)), long_vectors)))
  }
  if (is_long_data(x)) list(x)
}

is_long_data <- function(x) {
  length(x) >= least_resident_length && (is.numeric(x) || is.logical(x)) &&
    (!is.object(x) || is_gpu_array(x))
}

# For each of the user's functions that the model can reach by name or in a list, the function
# `f` with the `functions` and the other `values` that its names mean outside it.
# found_in(names, home) chooses the names.
code_in_sight <- function(model, found_in) {
  code <- list()
  visit <- function(f) {
    if (holds_functions(f)) lapply(unclass(f), visit)
    if (!is_users_function(f) || !is.null(code_known_as(f, code))) {
      return()
    }
    uses <- uses_of_names(list(formals(f), body(f)))
    names <- c(all.names(body(f)), unlist(uses, use.names = FALSE))
    names <- names[nzchar(names) & nchar(names, "bytes") < 1000 & !startsWith(names, "..")]
    names <- found_in(unique.default(names), environment(f))
    values <- variables_in(environment(f), names[!names %in% names(formals(f))], "any")
    functions <- variables_in(environment(f), names, "function")
    values <- values[!vapply(values, is.function, NA)]
    code[[length(code) + 1]] <<- list(f = f, values = values, functions = functions)
    lapply(c(functions, values), visit)
  }
  lapply(c(model$fn, model$arguments), visit)
  code
}

is_users_function <- function(f) {
  is.function(f) && !isS4(f) && !is_packaged(f)
}

code_known_as <- function(f, code) {
  Find(function(known) identical(known$f, f), code)
}

# An argument of an enclosing function may be missing, and is then left out.
variables_in <- function(home, names, mode) {
  find <- function(name) if (exists(name, home, mode = mode)) list(get(name, home, mode = mode))
  found <- tryCatch(lapply(names, find), error = function(error) {
    lapply(names, function(name) or_null(find(name)))
  })
  as.list(unlist(`names<-`(found, names), recursive = FALSE))
}

# A device array with the values and attributes of `x`, which is sent only the first time.
uploaded <- function(resident, x) {
  upload <- Find(function(known) identical(known$x, x, num.eq = FALSE), resident$uploads)
  if (is.null(upload)) {
    upload <- list(x = x, pointer = cpp_upload(x, resident$device))
    resident$uploads <- c(resident$uploads, list(upload))
  }
  cpp_uploaded_array(upload$pointer, attributes(x))
}

release_resident <- function(resident) {
  for (upload in resident$uploads) cpp_upload_release(upload$pointer)
  if (!is.null(resident)) resident$uploads <- list()
}

# The model's value at `par`, which is plain or recorded. No array that it makes outlives it.
resident_value <- function(model, par) {
  jit <- compiler::enableJIT(0)
  on.exit(compiler::enableJIT(jit))
  value <- cpp_with_temporary_arrays(function() {
    tryCatch(error = identity, gpubase_unrecordable = identity, withCallingHandlers(
      gpubase_copy_message = function(message) invokeRestart("muffleMessage"),
      {
        admit <- admitter(model$resident, is_recorded(par))
        call <- with_arguments(admit(model$fn), lapply(model$arguments, admit))
        model$value_of(function(par) as_one_value(call(par)), par)
      }
    ))
  })
  # A condition's call may hold arrays, which are gone now.
  if (inherits(value, "condition")) doubt_residence() else value
}

doubt_residence <- function() {
  give_up_recording("needs its data in R's memory")
}

# As plain_values(), to which it leaves each point that has no finite value.
resident_values <- function(model) {
  in_plain_r <- plain_values(model)
  last <- NULL
  function(point, is_start = FALSE) {
    if (!identical(point, last$point)) {
      value <- suppressWarnings(resident_value(model, setNames(point, names(model$par))))
      last <<- list(point = point, value = as.double(value))
    }
    if (is.finite(last$value)) last$value else in_plain_r(point, is_start)
  }
}

# work(objective, value_at) for a model that must be valid at `start`. It tries resident data first,
# and then what with_objective() does.
with_checked_objective <- function(model, start, work) {
  checked_values <- function(value_at) {
    check_at_start(value_at, start)
    value_at
  }
  on_device <- function(model) {
    on.exit(release_resident(model$resident))
    value_at <- checked_values(resident_values(model))
    objective <- recorded_objective(model, value_at)
    on.exit(release_objective(objective), add = TRUE)
    work(objective, value_at)
  }
  resident <- resident_data(model)
  found <- if (!is.null(resident)) {
    tryCatch(on_device(c(model, resident = resident)), gpubase_unrecordable = function(cause) NULL)
  }
  found %||% {
    value_at <- checked_values(plain_values(model))
    with_objective(model, value_at, function(objective) work(objective, value_at))
  }
}
