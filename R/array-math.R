#' @export
Math.gpu_array <- function(x, ...) {
  name <- .Generic
  result <- if (nargs() == 1) .Call(`_gpubase_cpp_math_if_plain`, name, x)
  if (!is.null(result)) {
    return(result)
  }
  if (name == "log" && ...length() == 1 && has_base_first(sys.call(), parent.frame())) {
    return(log(..1, x))
  }
  if (!is_numbers(x) || ...length() > 0 && (!is_numbers(..1) || length(..1) == 0)) {
    return(by_base_r(baseenv()[[name]], x, ...))
  }
  switch(name,
    cumsum = ,
    cumprod = ,
    cummax = ,
    cummin = with_names(cumulative(name, x), names(x)),
    log = logarithm(x, ...),
    round = ,
    signif = ,
    floor = ,
    ceiling = ,
    trunc = ,
    sign = rounded(name, x, ...),
    map_elements(name, x)
  )
}

map_elements <- function(name, x) {
  cpp_apply(name, list(x), if (length(attributes(x)) > 1) all_attributes(x))
}

# As R's functions of several numbers, with the attributes of the first one that is long enough.
with_longest_attributes <- function(result, arguments) {
  length <- length(result)
  for (x in arguments) {
    if (length(x) == length) {
      return(with_attributes(result, all_attributes(x)))
    }
  }
  bare(result)
}

# R then gives a method of log() each of the two values under the other's name.
has_base_first <- function(call, frame) {
  labels <- names(match.call(function(...) NULL, call, envir = frame))
  !is.null(labels) && (!labels[[2]] %in% c("", "x") || labels[[3]] == "x")
}

logarithm <- function(x, base) {
  if (missing(base)) {
    return(map_elements("log", x))
  }
  if (is_one_number(base) && base %in% c(2, 10)) {
    return(map_elements(paste0("log", base), x))
  }
  quotient <- apply_op("/", apply_op("log", x), log(if (is_gpu_array(base)) bare(base) else base))
  with_longest_attributes(quotient, list(x, base))
}

rounded <- function(name, x, digits = if (name == "signif") 6 else 0, ...) {
  result <- if (name == "signif" || (name == "round" && !identical(digits, 0))) {
    apply_op(if (name == "round") "round_to" else name, x, digits)
  } else {
    apply_op(name, x)
  }
  if (is_whole(x)) {
    # Which of these keep whole numbers integer depends on the version of R.
    arguments <- c(list(vector(element_type(x), 1)), if (!missing(digits)) list(to_host(digits[1])))
    result <- as_type(result, typeof(do.call(name, arguments)))
  }
  with_longest_attributes(result, list(x, digits))
}

cumulative <- function(name, x) {
  switch(name,
    cumsum = if (is_whole(x)) integer_cumsum(x) else cpp_scan(as_real(x), "sum"),
    cumprod = cpp_scan(as_real(x), "product"),
    cpp_scan(
      if (is_whole(x)) as_type(x, "integer") else as_real(x),
      if (name == "cummax") "greatest" else "least"
    )
  )
}

# All is NA from the first missing value or overflow on.
integer_cumsum <- function(x) {
  sums <- as_type(cpp_scan(as_type(x, "index"), "sum"), "integer")
  if (!anyNA(x) && !anyNA(sums)) {
    return(sums)
  }
  is_lost <- apply_op("is.na", sums) | apply_op("is.na", x)
  first <- first_greatest(is_lost)
  if (!is.na(fetch_values(x, first - 1, 1))) {
    warn_gpubase("input", "integer overflow in 'cumsum'; use 'cumsum(as.numeric(.))'")
  }
  apply_op("ifelse", counter(x, cpp_length(x)) < first - 1, sums, NA)
}

#' @export
diff.gpu_array <- function(x, lag = 1L, differences = 1L, ...) {
  if (!is_numbers(x) || is_dist_array(x)) {
    return(by_base_r(diff, x, lag, differences, ...))
  }
  if (!missing(lag)) check_count(lag, "lag", 1)
  if (!missing(differences)) check_count(differences, "differences", 1)
  lag <- lag[[1]]
  count <- if (is_matrix(x)) nrow(x) else cpp_length(x)
  if (as.double(lag) * differences >= count) {
    # The type and shape of what is left depend on the version of R, but not on the values.
    none <- if (is_matrix(x)) x[0, , drop = FALSE] else if (count > 0) x[0] else x
    return(gpu_array(diff(to_host(none)), if (is.double(x)) element_type(x), cpp_array_device(x)))
  }
  for (left in count - lag * seq_len(differences)) {
    later <- (lag + 1):(lag + left)
    x <- if (is_matrix(x)) {
      x[later, , drop = FALSE] - x[seq_len(left), , drop = FALSE]
    } else {
      x[later] - x[seq_len(left)]
    }
  }
  x
}
