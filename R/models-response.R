check_row_count <- function(x, name, rows) {
  check_numbers(x, name)
  if (length(x) != rows) {
    stop_input(
      "`", name, "` must have one value for each of the ", whole_number(rows), " rows, not ",
      whole_number(length(x)), "."
    )
  }
}

# y, weights, trials and offset as the core takes them, and the likelihood that can take them.
response_rows <- function(y, weights, offset, rows, likelihood) {
  if (rows == 0) stop_input("There are no rows to fit: check `data`, `subset` and missing values.")
  if (!is.null(weights)) check_row_count(weights, "weights", rows)
  if (!is.null(offset)) check_row_count(offset, "offset", rows)
  UseMethod("response_rows", likelihood$family)
}

#' @export
response_rows.default <- function(y, weights, offset, rows, likelihood) {
  if (inherits(y, "Surv")) {
    stop_input("A `Surv()` response needs a survival family, such as `gpu_family(\"cox\")`.")
  }
  if (is_numbers(y) && distribution_of(likelihood)$needs_own_code(likelihood, y)) {
    likelihood$codes <- NULL
  }
  response <- if (is.null(likelihood$codes)) {
    initialised_rows(to_host(y), to_host(weights), to_host(offset), rows, likelihood$family)
  } else if (is_binomial(likelihood)) {
    binomial_rows(y, weights, rows)
  } else {
    check_row_count(y, "y", rows)
    list(y = y, weights = weights, trials = NULL)
  }
  c(response, list(offset = offset, likelihood = likelihood))
}

initialised_rows <- function(y, weights, offset, rows, family) {
  given <- as_input_error(
    initialised(family, y, weights, offset, rows), "`family` refuses the response"
  )
  check_row_count(given$y, "y", rows)
  if (!isTRUE(all(given$weights >= 0))) stop_input("`weights` must be finite and not negative.")
  first_means <- given$mustart %||% given$y
  check_deviance(family, given$y, first_means)
  list(
    y = given$y, weights = given$weights, trials = if (any(given$n != 1)) given$n,
    first_means = first_means
  )
}

# Turns each kind of response into proportions and weights, as binomial() does.
binomial_rows <- function(y, weights, rows) {
  if (is.factor(y)) y <- as.integer(y) != 1L
  if (is.character(y)) stop_input("The response `y` is text. Make it a factor, or 0 and 1.")
  if (is.matrix(y) && ncol(y) == 2) {
    return(count_rows(y, weights, rows))
  }
  check_row_count(y, "y", rows)
  if (is.numeric(weights) && is.atomic(y) && any(weights == 0, na.rm = TRUE)) y[weights == 0] <- 0
  list(y = y, weights = weights, trials = NULL)
}

count_rows <- function(counts, weights, rows) {
  check_numbers(counts, "y")
  check_row_count(counts[, 1], "y", rows)
  bad <- which(!is.finite(counts) | counts < 0)
  if (length(bad) > 0) {
    stop_input(
      "The counts in the response `y` must be finite and not negative, but row ",
      whole_number((bad[[1]] - 1) %% rows + 1), " has ", counts[[bad[[1]]]], "."
    )
  }
  trials <- as.double(counts[, 1]) + counts[, 2]
  list(
    y = ifelse(trials > 0, counts[, 1] / trials, 0),
    weights = if (is.null(weights)) trials else as.vector(weights) * trials, trials = trials
  )
}
