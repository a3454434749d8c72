# Densities, distribution functions and quantile functions, which are rows of the table in
# src/array/ops/distribution_library.cpp. The mathematics is in inst/kernels/array/distributions/.

# For each of R's names: the library's name for it, and its two parameters in terms of R's.
distributions <- list(
  norm = alist("norm", mean, sd),
  logis = alist("logis", location, scale),
  unif = alist("unif", min, max),
  exp = alist("exp", if (has_plain_arithmetic(rate)) 1 / rate, 0),
  lnorm = alist("lnorm", meanlog, sdlog),
  weibull = alist("weibull", shape, scale),
  gamma = alist("gamma", shape, scale),
  chisq = alist("gamma", if (has_plain_arithmetic(df)) df / 2, 2),
  beta = alist("beta", shape1, shape2),
  t = alist("t", df, 0),
  f = alist("f", df1, df2),
  binom = alist("binom", size, prob),
  pois = alist("pois", lambda, 0),
  nbinom = alist(if (missing(mu)) "nbinom" else "nbinom_mu", size, if (missing(mu)) prob else mu)
)

# R's distributions read the stored numbers, whatever a class's own division would make of them.
has_plain_arithmetic <- function(x) {
  is_numbers(x) || is_recorded(x)
}

# Other calls stay with base R.
distribution_conditions <- alist(
  gamma = missing(rate) || missing(scale), nbinom = missing(prob) || missing(mu),
  chisq = missing(ncp), beta = missing(ncp), t = missing(ncp), f = missing(ncp)
)

# Rows for a table of versions, which call `compute`.
distribution_rows <- function(families, compute) {
  rows <- list()
  for (family in names(families)) {
    row <- families[[family]]
    for (kind in c("d", "p", "q")) {
      arguments <- call(
        "list", c(d = quote(x), p = quote(q), q = quote(p))[[kind]], row[[2]], row[[3]]
      )
      flags <- if (kind == "d") alist(TRUE, log) else lapply(c("lower.tail", "log.p"), as.name)
      work <- as.call(c(compute, kind, row[[1]], arguments, flags))
      condition <- distribution_conditions[[family]]
      rows[[paste0(kind, family)]] <- if (is.null(condition)) work else call("if", condition, work)
    }
  }
  rows
}

distribution_versions <- function() {
  rows <- distribution_rows(distributions, quote(array_distribution))
  # These are masks.
  rows[!names(rows) %in% c("dnorm", "pnorm", "plogis")]
}

array_distribution <- function(kind, family, arguments, lower.tail, log) {
  is_usual <- .Call(`_gpubase_cpp_are_plain`, arguments) ||
    !is.null(first_array(arguments)) && are_parameters(arguments)
  if (!is_usual || !is_flag(lower.tail) || !is_flag(log)) {
    return(NULL)
  }
  flags <- (!lower.tail) + 2 * log + 4 * has_strict_counts()
  # Alone among R's binomial functions, this one rounds its size.
  rounds_size <- kind == "q" && family == "binom"
  if (all(family != "lnorm", !rounds_size, holds_only_doubles(arguments))) {
    return(apply_to_parameters(paste0(kind, family), c(arguments, flags)))
  }
  # The work is in doubles where there are any, so floats need not round R's parameters.
  operands <- lapply(arguments, function(x) if (is_gpu_array(x)) as_type(x, "double") else x)
  if (rounds_size) operands[[2]] <- round(operands[[2]])
  result <- if (family == "lnorm") {
    lognormal(kind, operands[[1]], operands[[2]], operands[[3]], lower.tail, log)
  } else {
    cpp_apply(paste0(kind, family), c(operands, flags), NULL)
  }
  if (gives_floats(arguments)) result <- as_type(result, "float")
  with_longest_attributes(result, arguments)
}

gives_floats <- function(arguments) {
  is_float <- vapply(arguments, element_type, "") == "float"
  holds_doubles <- vapply(
    arguments, function(x) is.double(x) && (is_gpu_array(x) || length(x) != 1), NA
  )
  any(is_float) && !any(holds_doubles & !is_float)
}

holds_only_doubles <- function(arguments) {
  for (x in arguments) {
    if (isS4(x) && cpp_type(x) != "double") {
      return(FALSE)
    }
  }
  TRUE
}

# From R 4.4 on, a count must be within 1e-9 of a whole number, and before that within 1e-7.
has_strict_counts <- function() {
  is_r_at_least(4, 4)
}

lognormal <- function(kind, x, meanlog, sdlog, lower.tail, is_log) {
  if (kind == "q") {
    return(exp(array_distribution(kind, "norm", list(x, meanlog, sdlog), lower.tail, is_log)))
  }
  like <- first_array(list(x, meanlog, sdlog))
  length <- max(length(x), length(meanlog), length(sdlog))
  x <- recycled(x, length, like)
  meanlog <- recycled_operand(meanlog, length, like)
  sdlog <- recycled_operand(sdlog, length, like)
  log_x <- log(pmax(x, 0))
  # The normal's functions make NaN of two -Inf, so any other mean stands in.
  is_undefined <- log_x == -Inf & meanlog == -Inf
  meanlog <- apply_op("ifelse", is_undefined, 0, meanlog)
  if (kind == "p") {
    return(pnorm(log_x, meanlog, sdlog, lower.tail, is_log))
  }
  log_x <- apply_op("ifelse", is_undefined & x == 0 & sdlog == 0, 0, log_x)
  normal <- dnorm(log_x, meanlog, sdlog, log = TRUE)
  log_density <- apply_op("ifelse", is.infinite(normal), normal, normal - log_x)
  if (is_log) log_density else exp(log_density)
}
