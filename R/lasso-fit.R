#' The lasso and the elastic net, with cross-validation
#'
#' `gpu_lasso()` fits the path of a penalised regression, and cross-validates it. It takes the main
#' arguments of `glmnet::cv.glmnet()` and follows its conventions, so a call and a `lambda` carry
#' over. The fits to all rows and to the rows outside each fold share every pass over the data.
#'
#' The arguments below are all that it has. In place of `exclude`, give a `penalty.factor` of `Inf`.
#' It needs no `parallel`, `thresh` or `maxit`. It has no limits on the slopes, no `relax`, no
#' `keep`, and no Cox or multinomial models.
#'
#' At each `lambda` it minimises the deviance over twice the sum of the weights, plus
#' \deqn{\lambda \sum_j f_j \left( \alpha |b_j| + (1 - \alpha) b_j^2 / 2 \right),}
#' where \eqn{f} is `penalty.factor` and \eqn{b} are the slopes of the standardised columns. As in
#' glmnet, the squared term of a normal model is also divided by the response's deviation, each
#' fold's fit standardises its own rows, and a constant column has the slope 0. The slopes are
#' reported for the columns as you gave them.
#'
#' The path starts where the first penalised slope leaves 0. It stops early once it explains 99.9%
#' of the null deviance, or gains almost nothing. Every fold is fitted at the path's own values of
#' `lambda`, as `cv.glmnet()` does if you give it those. By default that interpolates between the
#' folds' own paths, so its `cvm` differs slightly.
#'
#' Every solution meets the Karush-Kuhn-Tucker conditions in all columns to the fit's `tolerance`,
#' for standardised columns and a standardised response. That is 1e-7 or less, but 3e-5 if the
#' matrix's entries times the number of fits exceed 20 million, unless the data are normal and
#' tall. glmnet's default comes to 1e-4 or more. If a solution is not found in some fold, the path
#' ends before it, with a warning.
#'
#' Dense data with more rows than columns may be larger than the device's memory. The CPU stands in
#' for a card that cannot hold other data, or has no doubles.
#'
#' @param x A numeric matrix, a sparse one of the Matrix package, a [gpu_array()] or a
#'   [gpu_sparse()]. It may have no missing values.
#' @param y The response. For the binomial family it has two values, of which the later is the
#'   success, or is a matrix with the counts of failures and then of successes, as in glmnet.
#' @param formula,data A model as in [glm()], so there the successes are the first of two columns.
#'   `weights`, `offset` and `foldid` are looked for in `data`, and then where you call from. A dot
#'   leaves out a column that is one of those. A missing value is an error. Factors are coded by
#'   their contrasts.
#' @param family `"gaussian"`, `"binomial"` or `"poisson"`, or that family with its usual link.
#' @param alpha The share of the lasso in the penalty, from 0 for a ridge to 1.
#' @param ... For a formula, the other arguments. An unknown one is an error.
#' @param weights,offset The rows' weights, and what is added to their linear predictors.
#' @param lambda Your own values. They are all fitted, from the greatest down.
#' @param nlambda,lambda.min.ratio The most values of the path, and the last one's share of the
#'   first. That is 1e-4 by default, or 0.01 with more columns than rows.
#' @param standardize Whether the penalty is on the slopes of columns that have the variance 1.
#' @param intercept Whether the model has an intercept, which is never penalised.
#' @param penalty.factor A number for each column, which is scaled to the mean 1. 0 leaves a slope
#'   without a penalty, and `Inf` leaves its column out. With names, as in `c(age = 0)`, the columns
#'   that are not named have 1.
#' @param nfolds At least 3, or 0 for the path alone. After the same [set.seed()], the folds are
#'   those of `cv.glmnet()`.
#' @param foldid Your own fold for each row.
#' @param type.measure The loss in the held-out rows: `"deviance"`, `"mse"` or `"mae"`, and for the
#'   binomial family also `"class"` or `"auc"`. As in glmnet, the binomial's `"mse"` and `"mae"` add
#'   up both classes. `"auc"` needs ten rows in a fold, and leaves out a fold with one class. The
#'   mean weighs each fold by its weights, times its trials if `y` has counts.
#' @param device An id from [gpu_devices()]. By default the CPU fits small data.
#' @return A list of the class `gpu_lasso`, with [its own methods][gpu_lasso-methods] and none of
#'   the data. For each `lambda` it has the number of slopes `nzero`, the `dev.ratio`, and the mean
#'   loss `cvm` with its error `cvsd`. `lambda.min` has the best `cvm`, and `lambda.1se` is the
#'   greatest whose `cvm` is within one error of that.
#' @export
#' @examples
#' set.seed(1)
#' fit <- gpu_lasso(mpg ~ ., mtcars)
#' fit
#' coef(fit, s = "lambda.min")
#'
#' x <- as.matrix(iris[1:4])
#' gpu_lasso(x, iris$Species == "virginica", "binomial", alpha = 0.5, type.measure = "class")
gpu_lasso <- function(x, ...) {
  UseMethod("gpu_lasso")
}

# nolint start: object_name_linter.

#' @rdname gpu_lasso
#' @export
gpu_lasso.default <- function(x, y, family = "gaussian", alpha = 1, ..., weights = NULL,
                              offset = NULL, lambda = NULL, nlambda = 100, lambda.min.ratio = NULL,
                              standardize = TRUE, intercept = TRUE, penalty.factor = NULL,
                              nfolds = 10, foldid = NULL, type.measure = "default", device = NULL) {
  if (missing(x) || is.data.frame(x) || missing(y)) {
    stop_input("Give a formula first and then `data`, or a numeric matrix `x` and a response `y`.")
  }
  check_no_dots(...)
  call <- portable_call(match.call(), "gpu_lasso", parent.frame())
  family <- lasso_family(family)
  x <- lasso_matrix(x)
  rows <- lasso_rows(y, weights, offset, nrow(x), family)
  rows$folds <- lasso_folds(foldid, nfolds, missing(nfolds), nrow(x))
  check_folds(rows, family, intercept)
  settings <- c(
    path_settings(alpha, lambda, nlambda, lambda.min.ratio, dim(x)),
    measure_settings(type.measure, family, rows$folds),
    list(
      codes = lasso_codes()[[family]], intercept = intercept, standardize = standardize,
      penalty_factors = penalty_factors(penalty.factor, lasso_names(x))
    )
  )
  check_flag(standardize, "standardize")
  path <- lasso_path(x, rows, settings, device)
  warn_about_path(path, settings, family, is_separated(x, rows, settings, family))
  structure(class = "gpu_lasso", c(
    path[c("lambda", "a0", "nzero", "dev.ratio", "nulldev")],
    path[c("converged", "tolerance", "passes", "device")],
    cross_validated(path, rows, settings),
    list(
      slopes = active_slopes(path), names = lasso_names(x), has_names = any(nzchar(colnames(x))),
      classes = rows$classes, has_offset = !is.null(offset), family = family, alpha = alpha,
      nobs = nrow(x), call = call, format_version = fit_format
    )
  ))
}

#' @rdname gpu_lasso
#' @export
gpu_lasso.formula <- function(formula, data = NULL, family = "gaussian", alpha = 1, ..., weights,
                              offset, foldid, intercept = NULL) {
  call <- portable_call(match.call(), "gpu_lasso", parent.frame())
  caller <- parent.frame()
  asked <- as.list(call)[intersect(c("weights", "offset", "foldid"), names(call))]
  reserved <- as.character(Filter(is.name, asked))
  frame <- lasso_frame(as_formula(formula, caller), data, reserved)
  given <- Map(function(code, name) {
    as_input_error(eval(code, data, caller), paste0("`", name, "`"))
  }, asked, names(asked))
  if (!is.null(given$offset)) {
    frame[["(offset)"]] <- finite_rows(given$offset, "offset", nrow(frame))
  }
  terms <- attr(frame, "terms")
  x <- as_input_error(dense_design(terms, frame, NULL), "`formula` makes no model matrix")
  y <- .subset2(frame, 1)
  fit <- gpu_lasso.default(
    without_ones(x), if (NCOL(y) == 2 && !is.object(y)) y[, 2:1] else y, family, alpha, ...,
    weights = given$weights, offset = model.offset(frame), foldid = given$foldid,
    intercept = intercept %||% (attr(terms, "intercept") > 0)
  )
  fit[c("call", "terms", "contrasts", "xlevels", "sparse")] <- list(
    call, without_rows(terms, call$offset, data, nrow(x)), attr(x, "contrasts"),
    predictor_levels(terms, frame), FALSE
  )
  fit
}

# nolint end

# A GPU's launches take longer than a smaller matrix does.
least_lasso_entries <- 1e6

lasso_device <- function(x, device) {
  check_device(device)
  arrays <- if (is_design(x)) lapply(unlist(x$terms, FALSE), `[[`, "values")
  is_small <- prod(dim(x)) < least_lasso_entries && !any(vapply(arrays, is_on_device, NA))
  device_for_doubles(if (is_gpu_sparse(x)) {
    device %||% cpp_sparse_device(x)
  } else if (is_small && (device %||% "auto") == "auto") {
    "cpu"
  } else {
    cpp_choose_device(device, arrays %||% list())
  })
}

lasso_path <- function(x, rows, settings, device) {
  device <- lasso_device(x, device)
  # The core's intercept then keeps its digits.
  centre <- if (settings$intercept && rows$is_linear) {
    stats::weighted.mean(rows$y, rows$weights)
  }
  rows$y <- rows$y - (centre %||% 0)
  rows$offset <- as.double(rows$offset)
  given <- if (is_design(x)) {
    with_host_values(x, function(values) cpp_array_device(values) != device)
  } else {
    gpu_sparse(x, "double", device)
  }
  if (is_host_sparse(x)) on.exit(cpp_sparse_release(given))
  path <- cpp_lasso_path(given, rows, settings, device)
  if (path$unusable_column >= 0) stop_unusable_column(x, path$unusable_column + 1)
  for (column in path$flat_columns + 1) {
    if (length(unique(lasso_columns(x, column)[rows$weights > 0])) == 1) next
    stop_input(
      "`", lasso_names(x)[[column]], "` varies too little for its distance from 0. Centre it, or ",
      "keep the intercept."
    )
  }
  path$a0 <- path$a0 + (centre %||% 0)
  path
}

# Whether columns without a penalty have no finite slopes. Too many of them are not examined.
is_separated <- function(x, rows, settings, family) {
  free <- which(settings$penalty_factors == 0)
  if (family == "gaussian" || length(free) == 0 || as.double(length(free))^2 * nrow(x) > 1e9) {
    return(FALSE)
  }
  fit <- or_null(gpu_glm_fit(
    lasso_columns(x, free), rows$y, family, settings$intercept, rows$weights, rows$offset,
    device = "cpu"
  ))
  length(fit$diverging) > 0
}

warn_about_path <- function(path, settings, family, is_separated) {
  separation <- "Columns without a penalty separate the rows, so their slopes are infinite."
  if (length(path$lambda) == 0) {
    stop_input("No solution was found at the first `lambda`. ", if (is_separated) separation)
  }
  if (is_separated || family == "binomial" && any(path$lambda == 0 & path$dev.ratio > 0.999)) {
    warn_gpubase("separation", separation)
  } else if (!path$converged) {
    warn_gpubase(
      "convergence", "No solution was found below `lambda = ", signif(min(path$lambda), 3), "`",
      if (settings$folds > 0) ", for all rows or for some fold", ", so the path ends there."
    )
  }
}

# The `columns` that ever have a slope, and the `values` of those by lambda.
active_slopes <- function(path) {
  columns <- sort(unique(path$columns)) + 1L
  values <- matrix(0, length(columns), length(path$lambda))
  steps <- rep(seq_along(path$lambda), path$nzero)
  values[cbind(match(path$columns + 1L, columns), steps)] <- path$slopes
  list(columns = columns, values = values)
}

cross_validated <- function(path, rows, settings) {
  if (settings$folds == 0) {
    return(NULL)
  }
  sums <- array(path$fold_losses, c(2, settings$folds, length(path$lambda)))
  losses <- matrix(sums[1, , ], settings$folds)
  weights <- c(rowsum(rows$weights, rows$folds))
  # A fold with one class has no area under its curve.
  counts <- weights > 0 & !(settings$measure_name == "auc" & is.na(losses[, 1]))
  if (sum(counts) < 2) {
    stop_input("At least two folds must have a weight, and both classes for `\"auc\"`.")
  }
  total <- sum(weights[counts])
  cvm <- colSums(losses[counts, , drop = FALSE]) / total
  variances <- if (settings$by_rows) {
    pmax(colSums(matrix(sums[2, , ], settings$folds)) / total - cvm^2, 0) / (length(rows$y) - 1)
  } else {
    gaps <- sweep(losses[counts, , drop = FALSE] / weights[counts], 2, cvm)
    colSums(weights[counts] * gaps^2) / total / (sum(counts) - 1)
  }
  cvsd <- sqrt(variances)
  badness <- if (settings$measure_name == "auc") -cvm else cvm
  # Rounding must not decide between equal counts of errors.
  first_within <- function(bound) c(which(badness <= bound + 1e-12 * abs(bound)), 1)[[1]]
  best <- first_within(min(badness, Inf, na.rm = TRUE))
  sparest <- first_within(badness[[best]] + max(cvsd[[best]], 0, na.rm = TRUE))
  list(
    cvm = cvm, cvsd = cvsd, cvup = cvm + cvsd, cvlo = cvm - cvsd, lambda.min = path$lambda[[best]],
    lambda.1se = path$lambda[[sparest]], index = c(min = best, `1se` = sparest),
    type.measure = settings$measure_name, nfolds = settings$folds
  )
}
