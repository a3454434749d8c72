# Element-wise functions of several arguments, of which at least one is a device array.

parallel_extreme <- function(name, arguments, na.rm) {
  result <- .Call(`_gpubase_cpp_extreme_if_plain`, name, arguments, na.rm)
  if (!is.null(result)) {
    return(result)
  }
  if (!are_operands(arguments) || !is_flag(na.rm)) {
    return(do.call(by_base_r, c(list(baseenv()[[name]]), arguments, na.rm = na.rm), quote = TRUE))
  }
  arguments <- as_operands(arguments)
  lengths <- lengths(arguments)
  length <- recycled_length(lengths)
  if (length > 0 && any(length %% lengths != 0)) {
    warn_gpubase("input", "an argument will be fractionally recycled")
  }
  at <- Position(is_gpu_array, arguments)
  operands <- lapply(arguments, recycled_operand, length, arguments[[at]])
  result <- operands[[at]]
  for (x in operands[-at]) {
    result <- if (na.rm) extreme_of_present(name, result, x) else apply_op(name, result, x)
  }
  first <- arguments[[1]]
  with_attributes(
    result, if (length(first) == length) all_attributes(first) else other_attributes(first)
  )
}

extreme_of_present <- function(name, a, b) {
  apply_op("ifelse", is.na(a), b, apply_op("ifelse", is.na(b), a, apply_op(name, a, b)))
}

# Base R has its own rules for the attributes of an empty result.
are_parameters <- function(arguments) {
  .Call(`_gpubase_cpp_are_plain`, arguments) ||
    all(vapply(arguments, is_numbers, NA), lengths(arguments) > 0)
}

# One operation on parameters, with the attributes of the first one that is long enough.
apply_to_parameters <- function(name, arguments) {
  .Call(`_gpubase_cpp_apply_if_plain`, name, arguments) %||%
    with_longest_attributes(cpp_apply(name, arguments, NULL), arguments)
}

probability <- function(name, arguments, lower.tail, log.p) {
  are_plain <- .Call(`_gpubase_cpp_are_plain`, arguments)
  if (!are_plain && !are_parameters(arguments) || !is_flag(lower.tail) || !is_flag(log.p)) {
    return(do.call(by_base_r, c(own_function(name), arguments, list(lower.tail, log.p))))
  }
  result <- .Call(`_gpubase_cpp_probability`, name, arguments, lower.tail, log.p)
  if (are_plain) result else with_longest_attributes(result, arguments)
}

array_plogis <- function(q, location, scale, lower.tail, log.p) {
  probability("plogis", list(q = q, location = location, scale = scale), lower.tail, log.p)
}

array_pnorm <- function(q, mean, sd, lower.tail, log.p) {
  probability("pnorm", list(q = q, mean = mean, sd = sd), lower.tail, log.p)
}

array_dnorm <- function(x, mean, sd, log) {
  arguments <- list(x, mean, sd)
  if (!are_parameters(arguments) || !is_flag(log)) {
    return(by_base_r(stats::dnorm, x, mean, sd, log))
  }
  apply_to_parameters(if (log) "log_dnorm" else "dnorm", arguments)
}
