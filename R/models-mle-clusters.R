# For each way of clustering, the rows' clusters as numbers from 1.
cluster_codes <- function(fit, cluster) {
  if (origin_of(fit)$is_remote) stop_input("Clusters need the fit's rows in this R, not in shards.")
  if (inherits(cluster, "formula")) {
    return(codes_of_terms(fit, cluster))
  }
  if (is.matrix(cluster)) cluster <- as.data.frame(cluster)
  is_several <- is.data.frame(cluster) || is.list(cluster) && !is.object(cluster)
  ways <- if (is_several) unname(as.list(cluster)) else list(cluster)
  if (length(ways) == 0) stop_input("`cluster` names no variable.")
  lapply(ways, codes_of_variable, fit)
}

# Each term is one way, so `a:b` has a cluster for each pair of values.
codes_of_terms <- function(fit, formula) {
  terms <- as_input_error(terms(formula), "`cluster`")
  is_in_term <- attr(terms, "factors") > 0
  if (length(is_in_term) == 0) stop_input("`cluster` names no variable.")
  if (attr(terms, "response") > 0 || !is.null(attr(terms, "offset"))) {
    stop_input("`cluster` must be a formula without a response or an offset, such as `~ firm`.")
  }
  columns <- columns_at_rows(fit, formula)
  lapply(seq_len(ncol(is_in_term)), function(term) {
    crossed_codes(lapply(columns[is_in_term[, term]], codes_of_variable, fit))
  })
}

codes_of_variable <- function(x, fit) {
  x <- if (is.factor(x)) as.integer(x) else to_host(x)
  # Its bits are not those of doubles, which match() would compare.
  if (inherits(x, "integer64")) x <- as.character(x)
  if (length(x) == fit$rows + length(fit$na.action) && length(x) > fit$rows) x <- x[-fit$na.action]
  if (!is.atomic(x) || length(unclass(x)) != fit$rows || anyNA(x)) {
    stop_input(
      "`cluster` must have a value for each of the fit's ", whole_number(fit$rows),
      " rows, and no NA. A formula such as `~ firm` names a variable."
    )
  }
  as_codes(as.vector(unclass(x)))
}

as_codes <- function(x) {
  cpp_rank_whole_numbers(x)$codes %||% match(x, unique(x))
}

crossed_codes <- function(ways) {
  Reduce(function(a, b) as_codes((a - 1) * as.double(max(b)) + b), ways)
}

# Several ways of clustering are combined by inclusion and exclusion (Cameron, Gelbach and Miller
# 2011). Each is corrected for its own number of clusters, unless the estimate has one for all.
clustered_meat <- function(model, estimate, groups) {
  meat <- 0
  for (subset in seq_len(2^length(groups) - 1)) {
    ways <- groups[bitwAnd(subset, 2^(seq_along(groups) - 1)) > 0]
    codes <- crossed_codes(ways)
    count <- estimate$cluster_count %||% cluster_count(codes, idle_rows(model))
    if (count < 2) stop_input("`cluster` must have at least two clusters.")
    meat <- meat +
      (-1)^(length(ways) + 1) * count / (count - 1) * gram_of_clusters(model, estimate, codes)
  }
  meat
}

# Those that have other rows than the `idle` ones.
cluster_count <- function(codes, idle) {
  count <- max(codes)
  if (length(idle) == 0) count else sum(tabulate(codes, count) > tabulate(codes[idle], count))
}

idle_rows <- function(model) {
  if (!is.null(model$weights) && min(model$weights) == 0) which(as.vector(model$weights) == 0)
}

gram_of_clusters <- function(model, estimate, codes) {
  count <- max(codes)
  sums <- NULL
  grams <- each_block(model, estimate, function(block) {
    if (!is.null(block$host_x)) {
      scores <- weighted_quantity(block, estimate, "score")
      by_cluster <- Matrix::sparseMatrix(codes, seq_along(codes), x = from_device(scores))
      return(whitened_gram(by_cluster %*% block$host_x, estimate))
    }
    scores <- block_scores(block, estimate)
    own <- if (length(block$rows) == length(codes)) codes else codes[block$rows]
    if (count <= length(own)) {
      found <- sums_by_group(scores, own, count)
      sums <<- if (is.null(sums)) found else gpu_eval(sums + found)
      return(NULL)
    }
    present <- unique(own)
    if (is.null(sums)) {
      sums <<- with_dims(
        recycled(on_device(0, scores), count * ncol(scores)), c(count, ncol(scores))
      )
    }
    sums[present, ] <<- sums[present, , drop = FALSE] +
      sums_by_group(scores, match(own, present), length(present))
    NULL
  })
  if (is.null(sums)) grams[[1]] else from_device(crossprod(gpu_gemm(sums, full_root(estimate))))
}
