robust_types <- c("HC0", "HC1", "HC2", "HC3")

#' @rdname gpu_glm-methods
#' @export
vcov.gpu_glm <- function(object, complete = TRUE, dispersion = NULL, ..., type = NULL,
                         cluster = NULL, replicates = 200) {
  type <- type %||% if (is.null(cluster)) "model" else "HC0"
  type <- check_choice(type, "type", c("model", robust_types, "bootstrap"))
  if (!is.null(cluster) && type %in% c("model", "HC2", "HC3")) {
    stop_input(
      "With `cluster`, `type` must be \"HC0\", \"HC1\" or \"bootstrap\". `sandwich::vcovCL()` has ",
      "the others."
    )
  }
  groups <- if (!is.null(cluster)) cluster_codes(object, cluster)
  estimated <- if (type == "model") {
    (dispersion %||% object$dispersion) * from_root(object$covariance_root)
  } else if (type == "bootstrap") {
    bootstrap_covariance(object, groups, replicates)
  } else {
    sandwich_covariance(object, type, groups)
  }
  is_estimated <- !is.na(object$coefficients)
  size <- length(is_estimated)
  covariance <- matrix(NA_real_, size, size, dimnames = rep(list(names(is_estimated)), 2))
  covariance[is_estimated, is_estimated] <- estimated
  if (complete) covariance else covariance[is_estimated, is_estimated, drop = FALSE]
}

# R's own BLAS may take many seconds over a few thousand coefficients.
from_root <- function(root) {
  if (nrow(root) < 500) {
    tcrossprod(root)
  } else {
    from_device(tcrossprod(gpu_array(root, device = "cpu")))
  }
}

# The covariance of the estimated coefficients, from a matrix or a function that the user gave.
given_covariance <- function(fit, vcov) {
  if (is.function(vcov)) vcov <- vcov(fit)
  vcov <- as_dense_operand(to_host(vcov))
  is_estimated <- !is.na(fit$coefficients)
  names <- names(fit$coefficients)
  fits <- function(names) {
    is.numeric(vcov) && identical(dim(vcov), rep(length(names), 2)) && all(rownames(vcov) == names)
  }
  if (fits(names)) {
    return(vcov[is_estimated, is_estimated, drop = FALSE])
  }
  if (!fits(names[is_estimated])) {
    stop_input(
      "`vcov` must be a matrix with a row and a column for each of ", name_list(names), "."
    )
  }
  vcov
}

# For each way of clustering, the rows' clusters as numbers from 1.
cluster_codes <- function(fit, cluster) {
  if (origin_of(fit)$is_remote) stop_input("Clusters need the fit's rows in this R, not in shards.")
  ways <- if (inherits(cluster, "formula")) {
    columns_at_rows(fit, cluster)
  } else if (is.matrix(cluster)) {
    as.data.frame(cluster)
  } else if (is.list(cluster)) {
    cluster
  } else {
    list(cluster)
  }
  if (length(ways) == 0) stop_input("`cluster` names no variable.")
  lapply(unname(as.list(ways)), function(x) {
    x <- if (is.factor(x)) as.integer(x) else to_host(x)
    if (length(x) == fit$rows + length(fit$na.action) && length(x) > fit$rows) {
      x <- x[-fit$na.action]
    }
    if (!is.atomic(x) || length(x) != fit$rows || anyNA(x)) {
      stop_input(
        "`cluster` must have a value for each of the fit's ", whole_number(fit$rows),
        " rows, and no NA."
      )
    }
    as_codes(x)
  })
}

as_codes <- function(x) {
  match(x, unique(x))
}

# All is done in the coordinates where the information is the identity, which loses no digits.
sandwich_covariance <- function(fit, type, groups) {
  origin <- origin_of(fit)
  estimate <- estimate_of(fit, origin)
  meat <- with_model(origin, function(model) {
    if (is.null(groups)) {
      Reduce(`+`, each_part(model, "row_meat", estimate, type))
    } else {
      clustered_meat(model, estimate, groups)
    }
  })
  adjustment <- if (type == "HC1") (fit$weighted_rows - !is.null(groups)) / fit$df.residual else 1
  covariance <- adjustment * estimate$root %*% tcrossprod(meat, estimate$root)
  (covariance + t(covariance)) / 2
}

whitened <- function(gram, estimate) {
  root <- full_root(estimate)
  crossprod(root, gram %*% root)
}

row_meat <- function(model, estimate, type) {
  Reduce(`+`, each_block(model, estimate, function(block) {
    scores <- weighted_quantity(block, estimate, "score")
    if (type == "HC2") scores <- scores / sqrt(1 - leverages(block, estimate))
    if (type == "HC3") scores <- scores / (1 - leverages(block, estimate))
    if (!is.null(block$host_x)) {
      return(whitened(scaled_gram(block, scores), estimate))
    }
    from_device(crossprod(gpu_gemm(block$x, full_root(estimate)) * scores))
  }))
}

# Several ways of clustering are combined by inclusion and exclusion (Cameron, Gelbach and Miller
# 2011).
clustered_meat <- function(model, estimate, groups) {
  has_weight <- if (!is.null(model$weights)) as.vector(model$weights) > 0 else TRUE
  meat <- 0
  for (subset in seq_len(2^length(groups) - 1)) {
    ways <- groups[bitwAnd(subset, 2^(seq_along(groups) - 1)) > 0]
    codes <- Reduce(function(a, b) as_codes((a - 1) * as.double(max(b)) + b), ways)
    count <- if (isTRUE(all(has_weight))) max(codes) else length(unique(codes[has_weight]))
    if (count < 2) stop_input("`cluster` must have at least two clusters.")
    meat <- meat +
      (-1)^(length(ways) + 1) * count / (count - 1) * gram_of_clusters(model, estimate, codes)
  }
  meat
}

gram_of_clusters <- function(model, estimate, codes) {
  count <- max(codes)
  sums <- NULL
  grams <- each_block(model, estimate, function(block) {
    scores <- weighted_quantity(block, estimate, "score")
    if (!is.null(block$host_x)) {
      by_cluster <- Matrix::sparseMatrix(codes, seq_along(codes), x = from_device(scores))
      return(unname(as.matrix(Matrix::crossprod(by_cluster %*% block$host_x))))
    }
    own <- if (length(block$rows) == length(codes)) codes else codes[block$rows]
    if (count <= length(own)) {
      found <- sums_by_group(block$x * scores, own, count)
      sums <<- if (is.null(sums)) found else gpu_eval(sums + found)
      return(NULL)
    }
    present <- unique(own)
    if (is.null(sums)) {
      sums <<- with_dims(
        recycled(on_device(0, block$x), count * ncol(block$x)), c(count, ncol(block$x))
      )
    }
    sums[present, ] <<- sums[present, , drop = FALSE] +
      sums_by_group(block$x * scores, match(own, present), length(present))
    NULL
  })
  if (is.null(sums)) {
    whitened(grams[[1]], estimate)
  } else {
    from_device(crossprod(gpu_gemm(sums, full_root(estimate))))
  }
}
