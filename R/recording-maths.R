# Element-wise functions, summaries and running sums of recorded vectors.

record_operation <- function(name, ...) {
  .Call(`_gpubase_cpp_record_operation`, name, list(...))
}

# R warns where a function makes a NaN. That is a guard if the user's code waits for the warning.
with_warning <- function(result, ...) {
  if (isTRUE(following$warns) && is_recorded(result)) {
    is_new <- Reduce(\(so_far, x) so_far & !is.na(c(x)), list(...), is.na(c(result)))
    if (any(is_new)) warning("NaNs produced", call. = FALSE)
  }
  result
}

handling <- function(name) {
  eval(bquote(function(...) {
    before <- following$warns
    on.exit(following$warns <- before)
    if (any(...names() %in% c("warning", "simpleWarning", "condition"))) following$warns <- TRUE
    .(as.name(name))(...)
  }), topenv())
}

# R's own answer, under the guard that the two are no nearer or further than they are now.
record_likeness <- function(compare, x, y, tolerance, ...) {
  if (!is_recorded(x) && !is_recorded(y)) {
    return(NULL)
  }
  if (are_for_recording(x, y) && length(x) == length(y)) {
    gap <- abs(c(x) - c(y))
    scale <- sum(abs(x))
    is_near <- if (tolerance == 0) x == y else sum(gap) <= tolerance * c(scale, length(x))
    invisible(c(unclass(is_near), unclass(is.na(gap)), unclass(scale > tolerance * length(x))))
  }
  compare(cpp_peek(x), cpp_peek(y), ...)
}

record_operator <- function(name, e1, e2) {
  if (!missing(e2)) {
    return(record_operation(name, e1, e2))
  }
  if (name == "+") record_operation("+", e1, 0) else record_operation(sub("-", "negate", name), e1)
}

record_math <- function(name, x, ...) {
  if (!is_recorded(x)) {
    return(NULL)
  }
  found <- switch(name,
    cumsum = cpp_record_running_sums(record_combined(x), length(x)),
    cumprod = running(x, "*"),
    cummax = running(x, "pmax"),
    cummin = running(x, "pmin"),
    log = if (...length() == 0) record_operation("log", x) else record_logarithm(x, ..1),
    round = record_operation("round_to", x, if (...length() == 0) 0 else ..1),
    signif = record_operation("signif", x, if (...length() == 0) 6 else ..1),
    record_operation(name, x)
  )
  if (startsWith(name, "cum")) found else with_warning(found, x)
}

record_logarithm <- function(x, base) {
  if (are_for_recording(x, base)) log(x) / log(base)
}

# Each turn doubles the stretch that an element covers. Unlike a division by the factors, that
# keeps the derivative of a product right where one of them is 0.
running <- function(x, name) {
  x <- record_combined(x)
  count <- length(x)
  for (gap in 2^seq(0, length.out = ceiling(log2(max(count, 1))))) {
    later <- seq(gap + 1, count)
    x <- record_subassignment(x, later, value = record_operation(name, x[later], x[later - gap]))
  }
  x
}

# The same for each row of a matrix, but with only its last element.
products_along_rows <- function(x) {
  while (ncol(x) > 1) {
    half <- ncol(x) %/% 2
    pairs <- x[, seq_len(half), drop = FALSE] * x[, half + seq_len(half), drop = FALSE]
    x <- record_bound(cbind, pairs, x[, -seq_len(2 * half), drop = FALSE], deparse.level = 0)
  }
  as.vector(x)
}

fold_recorded <- function(x, name, extents = NULL) {
  .Call(`_gpubase_cpp_record_fold`, x, name, extents)
}

if_missing <- function(x, otherwise) {
  record_operation("ifelse", is.na(x), otherwise, x)
}

record_summary <- function(name, ..., na.rm = FALSE) {
  x <- if (...length() == 1) ..1 else record_combined(...)
  if (!is_recorded(x)) {
    return(NULL)
  }
  if (name == "range") {
    return(record_combined(min(x, na.rm = na.rm), max(x, na.rm = na.rm)))
  }
  if (na.rm) {
    x <- if_missing(x, switch(name, sum = , any = 0, prod = , all = 1, min = Inf, max = -Inf))
  }
  switch(name,
    prod = if (length(x) == 0) 1 else products_along_rows(`dim<-`(x, c(1, length(x)))),
    any = has_true(x),
    all = !has_true(!x),
    fold_recorded(x, name)
  )
}

has_true <- function(x) {
  count <- function(name) fold_recorded(record_operation(name, x), "sum") > 0
  count("is_true") | (count("is.na") & NA)
}

record_mean <- function(x, trim = 0, na.rm = FALSE, ...) {
  if (is_recorded(x) && identical(trim, 0)) sum(x, na.rm = na.rm) / sum(!is.na(x) | !na.rm)
}

record_variance <- function(x, y, na.rm) {
  if (!are_for_recording(x, y %||% 0) || na.rm && (is.matrix(x) || !is.null(y))) {
    return(NULL)
  }
  if (is.null(y) && !is.matrix(x)) {
    return(sum((x - mean(x, na.rm = na.rm))^2, na.rm = na.rm) / (sum(!is.na(x) | !na.rm) - 1))
  }
  centred <- function(x) {
    x - rep(record_margin(as.matrix(x), FALSE, TRUE) %||% colMeans(as.matrix(x)), each = NROW(x))
  }
  products <- record_product(centred(x), centred(y %||% x), "left") / (NROW(x) - 1)
  if (is.matrix(x) || is.matrix(y)) products else as.vector(products)
}

record_correlation <- function(x, y) {
  covariances <- record_variance(x, y, FALSE)
  deviations <- function(x) {
    variances <- record_variance(x, NULL, FALSE) %||% var(x)
    sqrt(variances[seq(1, length(variances), NCOL(x) + 1)])
  }
  if (!is.null(covariances)) {
    covariances / deviations(x) / rep(deviations(y %||% x), each = NCOL(x))
  }
}

record_margin <- function(x, keeps_rows, is_mean, na.rm = FALSE, dims = 1) {
  if (!is_recorded(x) || length(dim(x)) < 2) {
    return(NULL)
  }
  front <- seq_len(dims)
  sides <- c(prod(dim(x)[front]), prod(dim(x)[-front]))
  total <- function(x) fold_recorded(x, "sum", if (keeps_rows) c(sides, 1) else c(1, sides))
  found <- total(if (na.rm) if_missing(x, 0) else x)
  if (is_mean) found <- found / if (na.rm) total(!is.na(x)) else sides[[1 + keeps_rows]]
  kept <- if (keeps_rows) front else -front
  if (length(dim(x)[kept]) == 1) {
    return(setNames(found, dimnames(x)[kept][[1]]))
  }
  structure(found, dim = dim(x)[kept], dimnames = dimnames(x)[kept])
}

# apply() with a summary of base R's that is called `name`.
record_along_margin <- function(x, margin, name) {
  is_usual <- is_recorded(x) && is.matrix(x) && is_one_number(margin) && min(dim(x)) > 1
  if (!is_usual || is.null(name)) {
    return(NULL)
  }
  if (name == "cumsum") {
    return(cpp_record_running_sums(if (margin == 1) t(x) else x, dim(x)[[3 - margin]]))
  }
  found <- switch(name,
    mean = record_margin(x, margin == 1, TRUE),
    prod = products_along_rows(if (margin == 1) x else t(x)),
    fold_recorded(x, name, if (margin == 1) c(dim(x), 1) else c(1, dim(x)))
  )
  setNames(found, dimnames(x)[[margin]])
}

record_sums_by_group <- function(x, group, reorder = TRUE, na.rm = FALSE) {
  if (!is_recorded(x) || anyNA(group)) {
    return(NULL)
  }
  levels <- if (reorder) sort(unique(group), method = "quick") else unique(group)
  count <- length(levels)
  places <- match(group, levels) + rep(count * (seq_len(NCOL(x)) - 1L), each = length(group))
  structure(
    cpp_record_sums_by_group(if (na.rm) if_missing(x, 0) else x, places, count * NCOL(x)),
    dim = c(count, NCOL(x)), dimnames = list(as.character(levels), colnames(x))
  )
}

record_extremes <- function(name, ..., na.rm = FALSE) {
  if (!are_for_recording(...)) {
    return(NULL)
  }
  Reduce(x = list(...), function(a, b) {
    both <- function(a, b) record_operation(name, a, b) %||% own_function(name)(a, b)
    if (na.rm) both(if_missing(a, b) %||% a, if_missing(b, a) %||% b) else both(a, b)
  })
}

note_choice <- function(...) {
  if (any(vapply(list(...), \(x) is.logical(x) && is_recorded(x), NA))) following$chooses <- TRUE
}

# A branch that no element takes is not evaluated, unless that may change with the parameters.
record_choice <- function(test, yes, no) {
  if (!is_recorded(test) && !(any(test, na.rm = TRUE) && !all(test, na.rm = TRUE))) {
    taken <- if (any(test, na.rm = TRUE)) yes else if (!all(test, na.rm = TRUE)) no
    if (!is_recorded(taken)) {
      return(NULL)
    }
    yes <- no <- taken
  }
  note_choice(test)
  fitted <- function(x) {
    if (length(x) == 0) x <- NA
    if (length(x) > length(test)) x[seq_along(test)] else if (is.null(attributes(x))) x else c(x)
  }
  if (are_for_recording(test, yes, no)) {
    record_operation("ifelse", test, unname(fitted(yes)), unname(fitted(no)))
  }
}

# `arguments` are the value and two parameters, as in `distributions`.
record_distribution <- function(kind, family, arguments, lower.tail, log) {
  if (.Call(`_gpubase_cpp_has_recorded`, arguments)) {
    found <- .Call(`_gpubase_cpp_record_distribution`, kind, family, arguments, lower.tail, log)
    do.call(with_warning, c(list(found), arguments))
  }
}

# filter() of one series.
record_filter <- function(x, weights, method, sides, init) {
  if (!are_for_recording(x, weights, init) || !is.null(dim(x))) {
    return(NULL)
  }
  count <- length(x)
  order <- length(weights)
  if (method == "convolution") {
    shift <- if (sides == 2) order %/% 2 else 0
    return(Reduce(`+`, lapply(seq_len(order), function(lag) {
      places <- seq_len(count) + shift - lag + 1
      weights[[lag]] * as.vector(x)[replace(places, places < 1, NA)]
    })))
  }
  weights <- as.list(weights)
  values <- c(rev(as.list(init)), as.list(x))
  for (i in order + seq_len(count)) {
    for (lag in seq_len(order)) values[[i]] <- values[[i]] + weights[[lag]] * values[[i - lag]]
  }
  unname(do.call(record_combined, values[-seq_len(order)]))
}
