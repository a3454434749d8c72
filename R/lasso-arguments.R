# Checks the arguments of gpu_lasso(), and gives them as the core takes them.

lasso_codes <- function() {
  list(gaussian = least_squares$codes, binomial = logistic$codes, poisson = poisson_codes)
}

lasso_family <- function(family) {
  if (is.character(family)) {
    return(check_choice(family, "family", names(lasso_codes())))
  }
  is_family <- is.function(family) || inherits(family, "family")
  given <- if (is_family) as_likelihood(family, baseenv())$codes
  is_same <- function(codes) identical(codes[1:2], given[1:2])
  Find(function(name) is_same(lasso_codes()[[name]]), names(lasso_codes())) %||%
    stop_input("`family` must be gaussian, binomial or poisson, with its usual link.")
}

# A design, or a sparse matrix.
lasso_matrix <- function(x) {
  x <- as_dense_operand(x)
  if (is_host_sparse(x)) x <- as_compressed_columns(x, "x")
  if (!is_design(x) && !is_sparse(x)) {
    check_numbers(x, "x")
    if (length(dim(x)) != 2) stop_input("`x` must be a matrix, with a column for each predictor.")
    x <- with_intercept(x, FALSE, colnames(x) %||% character(ncol(x)))
  }
  if (nrow(x) < 2 || ncol(x) < 1) stop_input("`x` must have at least two rows and a column.")
  x
}

# A blank one is V and the column's number, as in glmnet.
lasso_names <- function(x) {
  names <- colnames(x) %||% character(ncol(x))
  blanks <- which(is.na(names) | !nzchar(names))
  replace(names, blanks, paste0("V", blanks))
}

stop_unusable_column <- function(x, column) {
  values <- c(lasso_columns(x, column))
  row <- which(!is.finite(values))[1]
  subject <- paste0("Column ", whole_number(column), " of `x`, `", lasso_names(x)[[column]], "`, ")
  if (is.na(row)) stop_input(subject, "is too large or too small for its squares. Rescale it.")
  stop_input(subject, "must be finite, but row ", whole_number(row), " is ", values[[row]], ".")
}

# As a plain matrix.
lasso_columns <- function(x, columns) {
  if (is_gpu_sparse(x)) x <- as_host_sparse(x)
  if (is_design(x)) {
    values <- x$terms[[1]][[1]]$values
    is_plain <- length(x$terms) == 1 && length(x$terms[[1]]) == 1 && is_matrix(values)
    x <- if (is_plain) values else host_matrix(x)
  }
  as.matrix(to_host(x[, columns, drop = FALSE]))
}

# Doubles with a value for each row.
finite_rows <- function(x, name, rows, least = -Inf) {
  x <- to_host(x)
  check_row_count(x, name, rows)
  x <- plain_numbers(x)
  if (!is.finite(sum(x)) || min(x) < least) {
    row <- which(!is.finite(x) | x < least)[1]
    if (is.na(row)) stop_input("`", name, "` is too large for its sum. Rescale it.")
    stop_input(
      "`", name, "` must be finite", if (least == 0) " and not negative", ", but row ",
      whole_number(row), " is ", x[[row]], "."
    )
  }
  x
}

# `y`, `weights` and `offset`, which a normal response has lost already, and any `classes`.
lasso_rows <- function(y, weights, offset, rows, family) {
  y <- to_host(y)
  if (inherits(y, "Surv")) stop_input("The lasso fits no survival models.")
  if (family != "binomial" && (is.factor(y) || is.character(y))) {
    stop_input("`y` must be numbers. For two classes, give `family = \"binomial\"`.")
  }
  weights <- if (is.null(weights)) rep(1, rows) else finite_rows(weights, "weights", rows, 0)
  if (!is.null(offset)) offset <- finite_rows(offset, "offset", rows)
  if (family == "gaussian") {
    y <- finite_rows(y, "y", rows) - (offset %||% 0)
    if (any(y != 0) && abs(log10(max(abs(y)))) > 70) {
      stop_input("`y` is too large or too small for the squares of its errors. Rescale it.")
    }
    return(list(y = y, weights = weights, is_linear = TRUE))
  }
  found <- if (family == "poisson") {
    list(y = finite_rows(y, "y", rows, 0), trials = 1)
  } else {
    binary_response(y, rows)
  }
  list(
    y = found$y, weights = weights * found$trials, offset = offset, is_linear = FALSE,
    classes = found$classes
  )
}

binary_response <- function(y, rows) {
  if (NCOL(y) == 2) {
    counts <- lapply(1:2, function(k) finite_rows(y[, k], "y", rows, 0))
    trials <- counts[[1]] + counts[[2]]
    classes <- colnames(y) %||% c("", "")
    return(list(
      y = counts[[2]] / (trials + (trials == 0)), trials = trials,
      classes = if (all(nzchar(classes))) classes else c("0", "1")
    ))
  }
  values <- read_values(y, "`y`")
  y <- finite_rows(values$codes, "y", rows) - 1
  if (length(values$labels) != 2) {
    stop_input(
      "A binomial `y` must have two different values, and has ", length(values$labels),
      ". Give counts or proportions as two columns."
    )
  }
  list(y = y, trials = 1, classes = values$labels)
}

# From 1 on, or all 0 without folds.
lasso_folds <- function(foldid, nfolds, is_default, rows) {
  if (is.null(foldid)) {
    check_count(nfolds, "nfolds", 0, if (is_default) .Machine$integer.max else rows)
    folds <- if (nfolds == 0) integer(rows) else sample(rep_len(seq_len(nfolds), rows))
  } else {
    folds <- read_values(foldid, "`foldid`")$codes
    finite_rows(folds, "foldid", rows)
    if (!is_default && !isTRUE(nfolds == max(folds))) {
      stop_input("`foldid` has ", max(folds), " folds, so leave `nfolds` out.")
    }
  }
  if (max(folds) %in% 1:2) stop_input("There must be at least 3 folds, or else `nfolds = 0`.")
  folds
}

# Each fit needs a response that varies.
check_folds <- function(rows, family, intercept) {
  check_flag(intercept, "intercept")
  is_used <- rows$weights > 0
  y <- rows$y[is_used]
  folds <- rows$folds[is_used]
  if (length(y) == 0) stop_input("No row has a positive weight.")
  # The fit that has no such rows, if any.
  lacks <- function(is_such) {
    counts <- tabulate(folds[is_such] + 1L, max(rows$folds) + 1)
    if (sum(counts) == 0) 0 else if (sum(counts > 0) == 1 && counts[[1]] == 0) which(counts > 0) - 1
  }
  # Of two rows in different folds, every fit has one.
  references <- if (intercept) y[c(1, which.max(folds != folds[[1]]))] else 0
  is_flat <- intercept && is.null(rows$offset) && all(y == y[[1]])
  fold <- switch(family,
    gaussian = unlist(lapply(references, function(value) lacks(y != value))),
    binomial = c(lacks(y > 0), lacks(y < 1)),
    poisson = if (is_flat) 0 else lacks(y > 0)
  )
  if (length(fold) > 0) {
    stop_input(
      "`y` ", if (family == "binomial") "has one class" else "is constant",
      if (min(fold) > 0) paste0(" outside fold ", min(fold), ". Choose other folds with `foldid`"),
      "."
    )
  }
}

path_settings <- function(alpha, lambda, nlambda, least_ratio, extents) {
  if (!is_one_number(alpha) || alpha < 0 || alpha > 1) {
    stop_must_be("alpha", "a number from 0 to 1", alpha)
  }
  is_valid <- is.numeric(lambda) && length(lambda) > 0 && all(is.finite(lambda) & lambda >= 0)
  if (!is.null(lambda) && !is_valid) stop_must_be("lambda", "finite numbers from 0 on", lambda)
  check_count(nlambda, "nlambda", 1, 1e5)
  least_ratio <- least_ratio %||% if (extents[[1]] < extents[[2]]) 0.01 else 1e-4
  check_fraction(least_ratio, "lambda.min.ratio")
  list(
    alpha = alpha, lambda = sort(unique(as.double(lambda)), decreasing = TRUE), nlambda = nlambda,
    least_ratio = least_ratio
  )
}

# In the order of src/models/lasso/measures.h.
lasso_measures <- c(
  mse = "Mean squared error", mae = "Mean absolute error", deviance = "Deviance",
  class = "Misclassification error", auc = "Area under the ROC curve"
)

measure_settings <- function(measure, family, folds) {
  known <- names(lasso_measures)[if (family == "binomial") 1:5 else 1:3]
  measure <- check_choice(measure, "type.measure", c("default", known))
  if (measure %in% c("default", "deviance")) {
    measure <- if (family == "gaussian") "mse" else "deviance"
  }
  count <- max(folds)
  if (measure == "auc" && count > 0 && length(folds) < 10 * count) {
    stop_input("`type.measure = \"auc\"` needs at least 10 rows in a fold. Take fewer folds.")
  }
  # As in glmnet, the error then comes from the rows' losses, and not from the folds' means.
  list(
    measure = match(measure, names(lasso_measures)) - 1L, measure_name = measure, folds = count,
    by_rows = length(folds) < 3 * count
  )
}

penalty_factors <- function(given, names) {
  given <- in_column_order(given %||% rep(1, length(names)), names)
  if (!is.numeric(given) || length(given) != length(names) || !isTRUE(all(given >= 0))) {
    stop_input(
      "`penalty.factor` must be numbers from 0 on, for columns that it names or for all ",
      whole_number(length(names)), ": ", name_list(names), "."
    )
  }
  if (!any(given > 0 & is.finite(given))) {
    stop_input("Some `penalty.factor` must be positive and finite.")
  }
  as.double(given) / mean(replace(given, is.infinite(given), 1))
}

# Names that are no column's, as those of lm(y ~ x), leave a whole vector in its order.
in_column_order <- function(given, names) {
  is_known <- names(given) %in% names
  is_in_order <- length(given) == length(names) && all(!is_known | names(given) == names)
  if (is_in_order || is.null(names(given)) || !is.numeric(given)) {
    return(given)
  }
  if (!all(is_known) || anyDuplicated(names(given))) {
    wrong <- names(given)[!is_known | duplicated(names(given))]
    stop_input(
      "`penalty.factor` has ", name_list(wrong), ", but the columns are ", name_list(names), "."
    )
  }
  places <- match(names, names(given))
  ifelse(is.na(places), 1, given[places])
}
