# Base R has its own rules for samples that are empty.
are_samples <- function(x, y) {
  is_sample <- function(values) (is_numbers(values) || is.data.frame(values)) && length(values) > 0
  is_sample(x) && (is.null(y) || is_sample(y))
}

array_var <- function(x, y = NULL, na.rm = FALSE, use) {
  if (!is_flag(na.rm) || !are_samples(x, y)) {
    return(by_base_r(stats::var, x, y, na.rm, use = use))
  }
  if (is.null(y) && !is_matrix(x) && missing(use)) {
    return(cpp_pvar(list(x), na.rm, NULL))
  }
  if (missing(use)) use <- if (na.rm) "na.or.complete" else "everything"
  covariance(FALSE, x, y, use)
}

array_cov <- function(correlates, x, y, use, method) {
  method <- check_choice(method, "method", c("pearson", "kendall", "spearman"))
  if (is.null(y) && !is_matrix(x)) stop_input("supply both 'x' and 'y' or a matrix-like 'x'")
  # Each pair of columns would need ranks of its own.
  has_own_rows <- method == "spearman" && is_one_string(use) && startsWith(use, "p") &&
    (anyNA(x) || anyNA(y) || !correlates)
  if (any(method == "kendall", has_own_rows, !are_samples(x, y))) {
    return(by_base_r(if (correlates) stats::cor else stats::cov, x, y, use, method))
  }
  covariance(correlates, x, y, use, method == "spearman")
}

covariance <- function(correlates, x, y, use, of_ranks = FALSE) {
  uses <- c("all.obs", "complete.obs", "pairwise.complete.obs", "everything", "na.or.complete")
  use <- check_choice(use, "use", uses)
  if (is.data.frame(x)) x <- as.matrix(x)
  if (is.data.frame(y)) y <- as.matrix(y)
  like <- first_array(list(x, y))
  type <- real_type(x, y)
  samples <- list(sample_columns(x, "x", like, type))
  if (!is.null(y)) samples[[2]] <- sample_columns(y, "y", like, type)
  if (nrow(samples[[1]]) != nrow(samples[[length(samples)]])) stop_input("incompatible dimensions")
  has_missing <- use != "everything" && any(vapply(samples, anyNA, NA))
  if (has_missing && use == "all.obs") stop_input("missing observations in cov/cor")
  is_pairwise <- use == "pairwise.complete.obs"
  result <- if (has_missing && is_pairwise) {
    pairwise_covariance(correlates, samples[[1]], samples[[length(samples)]])
  } else {
    if (has_missing) samples <- complete_rows(samples, use)
    if (of_ranks) samples <- lapply(samples, column_ranks)
    whole_covariance(correlates, samples, is_pairwise)
  }
  if (!is_matrix(x) && !is_matrix(y)) {
    return(fetch_values(result))
  }
  with_dims(result, dim(result), covariance_labels(x, y, of_ranks, nrow(samples[[1]])))
}

sample_columns <- function(sample, name, like, type) {
  if (!cpp_is_plain(sample) || !isS4(sample)) sample <- as_device_columns(sample, like, name)
  with_dims(as_type(sample, type), if (is_matrix(sample)) dim(sample) else c(length(sample), 1))
}

# Base R loses the names when it ranks no rows.
covariance_labels <- function(x, y, of_ranks, rows) {
  is_named <- !of_ranks || rows > 0
  column_names <- function(sample) if (is_named && is_matrix(sample)) dimnames(sample)[[2]]
  lapply(list(x, y %||% x), column_names)
}

column_ranks <- function(x) {
  if (length(x) == 0) x else with_dims(as_real(run_ranks(x, nrow(x), "average", "keep")), dim(x))
}

complete_rows <- function(samples, use) {
  is_complete <- Reduce(`&`, lapply(samples, function(x) !is.na(fold(x, "greatest", c(dim(x), 1)))))
  if (use == "complete.obs" && !any(is_complete)) stop_input("no complete element pairs")
  lapply(samples, function(x) x[is_complete, , drop = FALSE])
}

whole_covariance <- function(correlates, samples, is_pairwise) {
  rows <- nrow(samples[[1]])
  samples <- lapply(samples, function(x) sweep_columns(x, colMeans(x), `-`, "center"))
  if (correlates && rows > 1) {
    return(centred_correlation(samples, is_pairwise))
  }
  products <- do.call(array_crossprod, samples)
  if (rows < 2) replace(products, TRUE, NA) else products / (rows - 1)
}

centred_correlation <- function(samples, is_pairwise, is_rescaled = FALSE) {
  products <- do.call(array_crossprod, samples)
  squares <- list(diagonal_of(products))
  if (length(samples) == 2) squares <- lapply(samples, function(x) colSums(x^2))
  extremes <- unlist(lapply(squares, cpp_extremes))
  safe_exponent <- if (element_type(products) == "float") 80 else 800
  if (!is_rescaled && any(abs(log2(extremes)) > safe_exponent, na.rm = TRUE)) {
    rescale <- function(x) sweep_columns(x, safe_unit(abs(x), c(1, dim(x))), `/`, "scale")
    return(centred_correlation(lapply(samples, rescale), is_pairwise, TRUE))
  }
  extents <- dim(products)
  result <- correlation(
    products, cpp_take(squares[[1]], axis_index(products, extents, 1)),
    cpp_take(squares[[length(squares)]], axis_index(products, extents, 2)), 0 %in% extremes
  )
  # As in base R, only the pairwise diagonal can be NA.
  if (length(samples) == 1) diag(result) <- if (is_pairwise) round(diag(result)) else 1
  result
}

# Dividing by this keeps squares from overflowing or vanishing.
safe_unit <- function(sizes, extents) {
  largest <- fold(zero_where_missing(sizes), "greatest", extents)
  apply_op("ifelse", largest > 0, largest, 1)
}

correlation <- function(products, x_squares, y_squares, has_constant) {
  result <- pmax(pmin(products / (sqrt(x_squares) * sqrt(y_squares)), 1), -1)
  if (!has_constant) {
    return(result)
  }
  if (any(x_squares * y_squares == 0, na.rm = TRUE)) {
    warn_gpubase("input", "the standard deviation is zero")
  }
  replace(result, x_squares == 0 | y_squares == 0, NA)
}

# Each pair of columns has its own rows and means, so this folds rows by columns by columns. Those
# expressions are made afresh for each fold, since one that is used again would be stored.
pairwise_covariance <- function(correlates, x, y) {
  cube <- c(nrow(x), ncol(x), ncol(y))
  extents <- c(1, cube[[1]], prod(cube[-1]))
  values <- function(k) {
    cpp_take(list(x, y)[[k]], axis_index(x, cube, 1) + axis_index(x, cube, k + 1) * cube[[1]])
  }
  is_paired <- function() !is.na(values(1)) & !is.na(values(2))
  paired <- function(terms) apply_op("ifelse", is_paired(), terms, NA)
  total <- function(terms) fold(apply_op("ifelse", is_paired(), terms, 0), "sum", extents)
  spread <- function(of_pairs) cpp_take(of_pairs, axis_index(x, extents, 3))

  counts <- fold(as_type(is_paired(), "integer"), "sum", extents)
  means <- lapply(1:2, function(k) fold(paired(values(k)), "mean_of_present", extents))
  centred <- function(k) values(k) - spread(means[[k]])
  result <- if (correlates) {
    units <- lapply(1:2, function(k) safe_unit(paired(abs(centred(k))), extents))
    scaled <- function(k) centred(k) / spread(units[[k]])
    squares <- lapply(1:2, function(k) replace(total(scaled(k)^2), counts < 2L, NA))
    has_constant <- any(squares[[1]] == 0 | squares[[2]] == 0, na.rm = TRUE)
    correlation(total(scaled(1) * scaled(2)), squares[[1]], squares[[2]], has_constant)
  } else {
    replace(total(centred(1) * centred(2)) / (counts - 1L), counts < 2L, NA)
  }
  with_dims(result, cube[-1])
}

array_mahalanobis <- function(x, center, cov, inverted, ...) {
  is_point <- all(names(all_attributes(x)) == "names")
  if (!are_operands(list(x, center, cov)) || !is_flag(inverted) || !is_matrix(x) && !is_point) {
    return(NULL)
  }
  like <- first_array(list(x, center, cov))
  x <- if (is_matrix(x)) {
    as_device_matrix(x, like)
  } else {
    with_dims(on_device(x, like), c(1, length(x)))
  }
  if (!isFALSE(center)) x <- sweep(x, 2, center)
  precision <- if (inverted) cov else solve(cov, ...)
  with_names(rowSums(gpu_gemm(x, precision, type = real_type(x)) * x), rownames(x))
}

can_weigh <- function(x, weights, center) {
  has_center <- is_flag(center) || all(is.numeric(center), length(center) == NCOL(x))
  has_weights <- is.null(weights) || is.numeric(weights) &&
    isTRUE(all(length(weights) == NROW(x), min(weights) >= 0, sum(weights) > 0))
  all(is_matrix(x), is_numbers(x), has_center, has_weights) && all(is.finite(x))
}

# `weights` is NULL for equal ones.
array_cov_wt <- function(x, weights, correlates, center, method) {
  method <- check_choice(method, "method", c("unbiased", "ML"))
  if (!is_flag(correlates) || !can_weigh(x, weights, center)) {
    return(NULL)
  }
  x <- as_device_matrix(x, first_array(list(x, weights)))
  shares <- if (is.null(weights)) 1 / nrow(x) else weights / sum(weights)
  if (is.logical(center)) center <- if (center) colSums(shares * x) else 0
  spread <- crossprod(sqrt(shares) * sweep(x, 2, center, check.margin = FALSE))
  if (method == "unbiased") spread <- spread / (1 - if (is.null(weights)) shares else sum(shares^2))
  result <- list(cov = spread, center = center, n.obs = nrow(x))
  if (!is.null(weights)) result$wt <- shares
  if (correlates) result$cor <- spread / outer(sqrt(diag(spread)), sqrt(diag(spread)))
  result
}

array_sd <- function(x, na.rm = FALSE) {
  if (is_numbers(x)) sqrt(array_var(bare(x), na.rm = na.rm)) else by_base_r(stats::sd, x, na.rm)
}
