# A function of `p` with this body, as a user's script would define it beside these data.
users_function <- function(code, data = list()) {
  as.function(c(formals(function(p) NULL), list(code)), list2env(data, parent = globalenv()))
}

# Richardson's extrapolation of central differences. `f` gives a vector, and the result has a column
# for each parameter.
differences_of <- function(f, point, step = 2e-3) {
  do.call(cbind, lapply(seq_along(point), function(j) {
    slope <- function(h) {
      move <- h * (seq_along(point) == j)
      (f(point + move) - f(point - move)) / (2 * h)
    }
    (4 * slope(step / 2) - slope(step)) / 3
  }))
}

# The recording's value, gradient and Hessian at `point`, and its `gradients` at three points at
# once.
recorded_derivatives <- function(f, point, device) {
  model <- own_model(point, f, list(), device = device)
  objective <- recorded_objective(model, plain_values(model))
  on.exit(release_objective(objective))
  first <- gradient_at(objective, point)
  points <- outer(point, 1 + c(0, 1e-5, -2e-5))
  list(
    value = first[[length(first)]], gradient = first[-length(first)],
    hessian = cpp_objective_hessian(objective$pointer, point),
    together = cpp_objective_gradients(objective$pointer, points),
    apart = apply(points, 2, gradient_at, objective = objective),
    values = cpp_objective_values(objective$pointer, points),
    device = objective$device, recordings = objective$recordings
  )
}

# `code` gives any numbers from `p`. They are mixed into one, so that each has its own weight and
# a wrong order or a wrong second derivative shows.
expect_derivatives <- function(code, point, data = list(), device = "cpu", step = 2e-3) {
  f <- users_function(data = data, bquote({
    .found <- as.numeric(.(code))
    sum(.found * cos(seq_along(.found))) + sum(.found^2) / 7
  }))
  label <- substr(deparse1(code), 1, 200)
  found <- tryCatch(recorded_derivatives(f, point, device), gpubase_unrecordable = function(cause) {
    testthat::fail(paste(label, "was not recorded: it", conditionMessage(cause)))
    NULL
  })
  if (is.null(found)) {
    return(invisible())
  }
  gradient <- function(point) drop(differences_of(f, point, step))
  expect_near <- function(actual, expected, tolerance, what) {
    error <- max(abs(actual - expected)) / max(abs(expected), abs(found$value) / 100, 1e-3)
    testthat::expect_lt(error, tolerance, label = paste("The error of the", what, "of", label))
  }
  expect_near(found$value, f(point), 1e-10, "value")
  expect_near(found$gradient, gradient(point), 1e-7, "gradient")
  expect_near(found$hessian, differences_of(gradient, point, step), 2e-5, "Hessian")
  expect_near(found$together, found$apart, 1e-11, "lanes")
  expect_near(found$values, found$apart[length(point) + 1, ], 1e-11, "values")
  invisible(found)
}

local_binding <- function(name, value, frame) {
  before <- get(name, asNamespace("gpubase"))
  utils::assignInNamespace(name, value, "gpubase")
  withr::defer(utils::assignInNamespace(name, before, "gpubase"), frame)
}

# Data of a test's size then count as large.
local_residence <- function(least = 4096, frame = parent.frame()) {
  local_binding("least_gpu_work", least, frame)
}
