array_dist <- function(x, call, method = "euclidean", diag = FALSE, upper = FALSE, p = 2) {
  methods <- c("euclidean", "maximum", "manhattan", "canberra", "binary", "minkowski")
  method <- check_choice(method, "method", methods)
  if (method == "minkowski" && !(is_one_number(p) && all(is.finite(p), p > 0))) {
    stop_must_be("p", "a positive number", p)
  }
  x <- as_device_matrix(x)
  check_dims(c(nrow(x), nrow(x)))
  values <- as_real(x)
  is_plain <- ncol(x) > 0 && all(is.finite(x))
  if (method == "binary") warn_about_infinite_pairs(x)
  metric <- match(method, methods[1:3])
  result <- if (all(is_plain, nrow(x) > 1, !is.na(metric))) cpp_distances(values, nrow(x), metric)
  with_attributes(result %||% folded_distances(values, dim(x), method, p, is_plain), list(
    Size = nrow(x), Labels = rownames(x), Diag = diag, Upper = upper, method = method,
    p = if (method == "minkowski") p, call = call, class = "dist"
  ))
}

warn_about_infinite_pairs <- function(x) {
  if (any(colSums(is.infinite(x)) > 0 & colSums(!is.na(x)) > 1)) {
    warn_gpubase("input", "treating non-finite values as NA")
  }
}

folded_distances <- function(x, sides, method, p, is_plain) {
  rows <- sides[[1]]
  square <- c(rows, rows)
  pairs <- true_positions(axis_index(x, square, 1) > axis_index(x, square, 2))
  extents <- c(length(pairs), sides[[2]], 1)
  # The fold reads the pairs by the columns from x, so they need not fit in memory.
  pair_values <- function(pair_rows) {
    at <- cpp_take(as_type(pair_rows, "integer"), axis_index(x, extents, 1))
    cpp_take(x, axis_index(x, extents, 2) * rows + at)
  }
  result <- distances(
    method, pair_values(pairs %% rows), pair_values(pairs %/% rows), extents, p, is_plain
  )
  apply_op("ifelse", is.na(result), NA, result)
}

# Columns with a missing term are left out, and the sum is scaled up to make up for them.
distances <- function(method, a, b, extents, p, is_plain) {
  total <- function(terms, is_whole = is_plain) {
    if (is_whole) {
      fold(terms, "sum", extents)
    } else {
      fold(terms, "mean_of_present", extents) * extents[[2]]
    }
  }
  gaps <- abs(a - b)
  switch(method,
    euclidean = sqrt(total(gaps^2)),
    manhattan = total(gaps),
    minkowski = total(gaps^p)^(1 / p),
    canberra = total(apply_op("ifelse", gaps == Inf, 1, gaps / (abs(a) + abs(b))), FALSE),
    maximum = {
      greatest <- fold(apply_op("ifelse", is.na(gaps), -1, gaps), "greatest", extents)
      apply_op("ifelse", greatest < 0, NA, greatest)
    },
    binary = {
      is_usable <- is.finite(a) & is.finite(b)
      count <- function(mask) fold(as_type(is_usable & mask, element_type(a)), "sum", extents)
      share <- count((a != 0) != (b != 0)) / pmax(count(a != 0 | b != 0), 1)
      apply_op("ifelse", count(TRUE) == 0, NA, share)
    }
  )
}

# As as.matrix() of a distance matrix.
distance_matrix <- function(x) {
  size <- attr(x, "Size")
  row <- axis_index(x, c(size, size), 1)
  column <- axis_index(x, c(size, size), 2)
  low <- apply_op("pmin", row, column)
  at <- low * size + apply_op("pmax", row, column) - ((low + 1) * (low + 2)) %/% 2
  labels <- attr(x, "Labels") %||% seq_len(size)
  with_dims(
    apply_op("ifelse", row == column, 0, cpp_take(x, at)), c(size, size), list(labels, labels)
  )
}
