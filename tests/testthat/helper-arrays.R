# What evaluating `code` gives: its value on the host or the error's message, and its warnings.
outcome_of <- function(code, inputs, enclosure, error_class) {
  outcome <- list(value = NULL, error = character(), warnings = character())
  withCallingHandlers(
    tryCatch(outcome["value"] <- list(comparable(all_to_host(eval(code, inputs, enclosure)))),
      error = function(error) {
        outcome$error <<- if (inherits(error, error_class)) conditionMessage(error) else "unclassed"
      }
    ),
    warning = function(warning) {
      outcome$warnings <<- union(outcome$warnings, conditionMessage(warning))
      invokeRestart("muffleWarning")
    }
  )
  outcome
}

# Where we word a condition differently, a pattern for R's message names one for ours.
rewordings <- c(
  "^non-conformable arguments" = "are non-conformable",
  "^argument type.1.=" = "^`type` must be one of",
  "^'lag' and 'differences'" = "^`(lag|differences)` must be",
  "^Recycling array of length 1" = "^Recycling array of length 1",
  "^invalid 'dims'" = "^`dims` must be",
  "^more elements supplied" = "^`value` must be one value",
  "^non-numeric argument|^operations are possible" = "[Rr]aw values"
)

# Each of R's messages must have its like among ours, and each of ours among R's.
are_same_conditions <- function(ours, theirs) {
  is_like <- function(our, their) {
    patterns <- rewordings[vapply(names(rewordings), grepl, NA, their)]
    grepl(their, our, fixed = TRUE) || any(vapply(patterns, grepl, NA, our))
  }
  alike <- matrix(FALSE, length(ours), length(theirs))
  alike[] <- as.logical(mapply(is_like, ours[row(alike)], theirs[col(alike)]))
  all(rowSums(alike) > 0, colSums(alike) > 0)
}

# R leaves open whether arithmetic on NA gives NA or NaN. The order of attributes means nothing.
comparable <- function(x) {
  if (is.double(x)) x[is.na(x)] <- NA
  if (!is.null(attributes(x))) attributes(x) <- attributes(x)[order(names(attributes(x)))]
  x
}

are_close <- function(actual, expected, tolerance) {
  if (!is.double(actual) || !is.numeric(expected) || !is.double(expected) ||
    length(actual) != length(expected)) {
    return(isTRUE(all.equal(actual, expected, tolerance)) && typeof(actual) == typeof(expected))
  }
  is_finite <- is.finite(expected)
  gaps <- abs(actual - expected)[is_finite]
  identical(as.vector(actual)[!is_finite], as.vector(expected)[!is_finite]) &&
    isTRUE(all(gaps <= tolerance * pmax(abs(expected[is_finite]), attr(tolerance, "floor")))) &&
    is.null(attr.all.equal(actual, expected, tolerance = 1e-6))
}

# Evaluates each of the calls in `code` with base R alone, and again with the inputs that `resident`
# names on the device. Errors are relative to each element, or to `floor` if that is larger.
expect_as_in_r <- function(code, ..., resident = NULL, tolerance = 1e-13, floor = 1e-300,
                           type = NULL, calls = NULL, is_accelerated = FALSE) {
  code <- substitute(code)
  calls <- calls %||% if (identical(code[[1]], quote(`{`))) as.list(code)[-1] else list(code)
  inputs <- list(...)
  there <- inputs
  for (name in resident %||% names(inputs)) {
    there[[name]] <- gpu_array(inputs[[name]], if (is.double(inputs[[name]])) type)
  }
  base_only <- list2env(
    list(head = utils::head, tail = utils::tail, hist = graphics::hist),
    parent = asNamespace("stats")
  )
  for (call in calls) {
    expected <- outcome_of(call, inputs, base_only, "error")
    actual <- if (is_accelerated) {
      outcome_of(call, there, with_versions(environment(to_host)), "error")
    } else {
      outcome_of(call, there, environment(to_host), "gpubase_error")
    }
    is_right <- are_close(actual$value, expected$value, structure(tolerance, floor = floor)) &&
      are_same_conditions(actual$error, expected$error) &&
      (length(expected$error) > 0 || are_same_conditions(actual$warnings, expected$warnings))
    testthat::expect(
      is_right, if (is_right) "" else describe_difference(call, inputs, actual, expected)
    )
  }
}

# The same under gpu_accelerate(), where an error may be base R's own.
expect_accelerated <- function(...) {
  expect_as_in_r(..., is_accelerated = TRUE)
}

describe_difference <- function(call, inputs, actual, expected) {
  short <- function(x) strtrim(deparse1(x, control = "all"), 400)
  a <- actual$value
  b <- expected$value
  at <- if (is.numeric(a) && is.numeric(b) && length(a) == length(b) && length(a) > 9) {
    order(-replace(abs(a / b - 1), is.na(a) != is.na(b) | (b == 0 & a != 0), Inf))[1:3]
  }
  paste(
    c(
      deparse1(call), paste("inputs:", short(inputs[intersect(names(inputs), all.vars(call))])),
      paste("device:", short(actual)), paste("base R:", short(expected)),
      if (!is.null(at)) paste("worst:", short(list(at = at, device = a[at], base = b[at])))
    ),
    collapse = "\n"
  )
}

special_doubles <- c(0, 1, -1, 2, 0.5, -2.5, 1.5, 3, -7, 1e-9, 123.456, 1e6, NA, NaN, Inf, -Inf)
special_integers <- c(0L, 1L, -1L, 2L, 3L, -7L, 46341L, .Machine$integer.max, NA)

named_matrix <- function(values, rows) {
  x <- matrix(values, rows)
  dimnames(x) <- list(r = letters[seq_len(rows)], c = LETTERS[seq_len(ncol(x))])
  x
}

# A call to each of the functions `names`, with the same arguments.
calls_to <- function(names, ...) {
  arguments <- as.list(substitute(list(...)))[-1]
  lapply(names, function(name) as.call(c(as.name(name), arguments)))
}

# Also the arrays inside lists.
all_to_host <- function(x) {
  if (is.list(x)) rapply(x, to_host, "gpu_array", how = "replace") else to_host(x)
}

# Runs each call under gpu_accelerate(), and computes its result, with no large copy either way.
expect_stays_on_device <- function(calls, inputs, most = 4e4) {
  for (call in calls) {
    run <- function() {
      result <- eval(call, inputs, with_versions(environment(expect_as_in_r)))
      rapply(list(result), gpu_eval, "gpu_array", how = "list")
    }
    profile <- gpu_profile(run())
    moved <- profile$bytes[profile$kind %in% c("download", "upload")]
    testthat::expect_lt(max(moved, 0), most, label = deparse1(call))
  }
}

# The bytes that `code` moves in one direction: "download" or "upload". Partial sums and flags are
# no elements of an array.
bytes_moved <- function(code, kind = "download") {
  profile <- gpu_profile({
    code
    NULL
  })
  sum(profile$bytes[profile$kind == kind & !profile$name %in% c("partials", "warnings")])
}
