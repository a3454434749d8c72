# Runs a program, and says how its outcome differs from base R's.

# With all its attributes, also inside lists.
as_plain <- function(x) {
  if (inherits(x, "gpu_array")) {
    is_vector <- is.null(attr(x, "dim"))
    names <- attr(x, "names")
    x <- as.array(x)
    if (is_vector) attributes(x)[c("dim", "dimnames", "names")] <- list(NULL, NULL, names)
  }
  if (is.null(x)) {
    return(NULL)
  }
  # An object that was made from an array keeps its S4 mark.
  if (is.atomic(x) && isS4(x)) x <- asS4(x, FALSE, FALSE)
  kept <- lapply(attributes(x), as_plain)
  # R keeps dimnames that name nothing in some functions and drops them in others.
  if (length(unlist(kept$dimnames)) == 0) kept$dimnames <- NULL
  if (is.list(x)) x <- lapply(unclass(x), as_plain)
  if (is.atomic(x) || is.list(x)) attributes(x) <- kept
  x
}

outcome_of <- function(program, enclosure, seed) {
  outcome <- list()
  frame <- new.env(parent = enclosure)
  run <- function() {
    for (line in utils::head(program, -1)) suppressWarnings(eval(line, frame))
    set.seed(seed)
    outcome$value <<- as_plain(eval(program[[length(program)]], frame))
  }
  sink(nullfile())
  on.exit(sink())
  withCallingHandlers(
    tryCatch(run(), error = function(error) outcome$error <<- error),
    warning = function(warning) {
      outcome$warning <<- conditionMessage(warning)
      invokeRestart("muffleWarning")
    }
  )
  outcome
}

as_text <- function(x) {
  options <- c("keepNA", "keepInteger", "niceNames", "showAttributes")
  paste(trimws(deparse(x, 500, control = options)), collapse = " ")
}

describe <- function(outcome) {
  result <- if (is.null(outcome$error)) as_text(outcome$value) else conditionMessage(outcome$error)
  paste(c(strtrim(result, 600), outcome$warning), collapse = "; warns: ")
}

# R leaves open whether arithmetic on a missing value gives NA or NaN.
are_close <- function(actual, expected, in_floats) {
  if (!is.double(expected) && !is.complex(expected)) {
    return(identical(actual, expected))
  }
  # C leaves open the other part of a complex number that is infinite or missing.
  is_same_limit <- is.infinite(actual) & is.infinite(expected) &
    (is.complex(expected) | actual == expected)
  bound <- if (in_floats) 1e-3 * (1 + abs(expected)) else 1e-11 + 1e-9 * abs(expected)
  is_beyond_floats <- in_floats & abs(expected) > 1e38
  is_near <- is.finite(expected) & (abs(actual - expected) <= bound | is_beyond_floats)
  isTRUE(all(is_near | is_same_limit | is.na(actual) & is.na(expected)))
}

difference_in <- function(actual, expected, in_floats) {
  if (typeof(actual) != typeof(expected)) {
    return("the type")
  }
  if (!is.atomic(expected) && !is.list(expected)) {
    return(NULL)
  }
  labels <- setdiff(union(names(attributes(actual)), names(attributes(expected))), "call")
  if (length(expected) == 0) labels <- intersect(labels, c("class", "dim"))
  for (label in labels) {
    found <- difference_in(attr(actual, label, TRUE), attr(expected, label, TRUE), in_floats)
    if (!is.null(found)) {
      return(paste("the attribute", label))
    }
  }
  attributes(actual) <- attributes(expected) <- NULL
  if (length(actual) != length(expected)) {
    "the length"
  } else if (is.list(expected)) {
    unlist(Map(difference_in, actual, expected, in_floats))[1]
  } else if (!are_close(actual, expected, in_floats)) {
    "the values"
  }
}

compare_outcomes <- function(actual, expected, case) {
  if (!is.null(expected$error)) {
    return(if (is.null(actual$error) && !may_do_more(case)) "base R gives an error")
  }
  if (!is.null(actual$error)) {
    is_refusal <- (case$has_class || case$has_raw) && inherits(actual$error, "gpubase_input_error")
    return(if (!is_refusal) "an error")
  }
  settle <- left_open[[case$name]]
  if (!is.null(settle)) {
    actual <- settle(actual, expected, case)
    expected <- settle(expected, expected, case)
  }
  difference <- difference_in(actual$value, expected$value, case$in_floats)
  if (is.null(difference) && is.null(actual$warning) != is.null(expected$warning)) {
    "whether there is a warning"
  } else {
    difference
  }
}
