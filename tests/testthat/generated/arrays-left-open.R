# The differences from base R that the docs list. Each function takes an outcome, base R's
# outcome and the case, and gives the outcome without the part that may differ.

unsigned <- function(...) {
  function(outcome, expected, case) {
    for (part in intersect(c(...), names(Filter(length, outcome$value)))) {
      outcome$value[[part]] <- abs(outcome$value[[part]])
    }
    outcome
  }
}

# R's own code for objects recycles the names of a short first argument, and keeps logical values.
as_for_objects <- function(outcome, expected, case) {
  if (is.logical(outcome$value)) storage.mode(outcome$value) <- "integer"
  if (length(case$values[[1]]) < length(expected$value)) names(outcome$value) <- NULL
  outcome
}

# R gives NA once a running sum of integers overflows. We may give the exact total.
without_exact_totals <- function(outcome, expected, case) {
  if (is.integer(expected$value) && identical(dim(outcome$value), dim(expected$value))) {
    storage.mode(case$values$x) <- "double"
    exact <- suppressWarnings(do.call(base::rowsum, case$values))
    outcome$value[base::which(is.na(expected$value) & outcome$value == exact)] <- NA
  }
  outcome
}

left_open <- list(
  pmax = as_for_objects, pmin = as_for_objects, rowsum = without_exact_totals,
  svd = unsigned("u", "v"), eigen = unsigned("vectors"), prcomp = unsigned("rotation", "x"),
  # These two promise only what matches and what sorts alike.
  mtfrm = function(outcome, expected, case) list(value = match(outcome$value, outcome$value)),
  xtfrm = function(outcome, expected, case) {
    list(value = rank(as.vector(outcome$value), na.last = "keep"))
  },
  show = function(outcome, expected, case) outcome["warning"],
  ifelse = function(outcome, expected, case) {
    if (all(is.na(case$values$test))) storage.mode(outcome$value) <- "logical"
    outcome
  }
)

# Where R's functions do not give a distribution's limit, or differ between its versions.
lacks_reference <- function(name, given, expected) {
  is_extreme <- function(x) x %in% c(0, Inf, -Inf)
  is_degenerate <- Reduce(`|`, lapply(given[-1], is_extreme), FALSE)
  x <- given[[1]]
  is.nan(expected) & (is_degenerate | is.infinite(x)) | switch(
    name,
    pbeta = is_degenerate & (x <= 0 | x >= 1),
    qbeta = given$shape1 == 0 & given$shape2 == 0,
    dnbinom = given$size == Inf & expected < -1e300,
    qnbinom = is_degenerate | given$size < 0 | seq_along(x) %in% base::which(given$prob == 1),
    FALSE
  )
}

left_open[c(outer(c("d", "p", "q"), names(gpubase:::distributions), paste0))] <- list(
  function(outcome, expected, case) {
    numbers <- case$values[!names(case$values) %in% c("log", "log.p", "lower.tail")]
    given <- lapply(numbers, function(x) rep_len(as.double(x), length(expected$value)))
    is_open <- lacks_reference(case$name, given, as.vector(unclass(expected$value))) %in% TRUE
    is_fraction <- case$name %in% c("dbinom", "dnbinom", "dpois") & given[[1]] %% 1 != 0
    if (any(is_open, is_fraction, na.rm = TRUE)) outcome$warning <- NULL
    kept <- attributes(outcome$value)
    outcome$value <- `attributes<-`(replace(c(unclass(outcome$value)), is_open, 0), kept)
    outcome
  }
)

# Where base R refuses a call that has a meaning. Not every version of it multiplies a vector by one
# of length one, and it takes raw and complex values in some orderings and not in others.
may_do_more <- function(case) {
  is_scaling <- case$name %in% c("%*%", "crossprod") && 1 %in% lengths(case$values)[-1]
  is_scaling || case$has_raw || case$has_class && identical(case$values$deparse.level, 0L) ||
    case$name %in% c("order", "outer", "pmax", "pmin", "sweep", "tapply") &&
      any(rapply(case$values, is.complex))
}
