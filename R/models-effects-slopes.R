# The derivative of a recipe by one input, and the search for jumps, where it has none.

# Plain numbers as values of the same class as `x`, such as dates.
numbers_like <- function(numbers, x) {
  attributes(numbers) <- attributes(unname(x[1]))
  numbers
}

plain_numbers <- function(x) {
  as.double(unclass(x))
}

as_columns <- function(x) {
  `dim<-`(plain_numbers(x), c(NROW(x), NCOL(x)))
}

first_step <- function(x) {
  ends <- range(plain_numbers(x))
  max(1e-5 * diff(ends), 1e-11 * abs(ends), if (all(ends == 0)) 1e-5)
}

# `values` are those of the recipe at the `inputs`. A single row stands for all.
recipe_slope <- function(recipe, name, inputs, values, step, scope) {
  if (!is.null(recipe$columns)) {
    return(rbind(as.double(recipe$columns == name)))
  }
  if (recipe$is_exact) {
    return(suppressWarnings(eval(stats::D(recipe$expr, name), inputs[recipe$uses], baseenv())))
  }
  x <- plain_numbers(inputs[[name]])
  central_differences(x, as_columns(values), step, function(numbers, rows) {
    own <- inputs[recipe$uses]
    if (length(rows) < length(x)) own <- lapply(own, take_rows, rows)
    own[[name]] <- numbers_like(numbers, inputs[[name]])
    as_columns(follow_recipe(recipe, own, scope))
  })
}

# `f(numbers, rows)` gives a matrix, which is `centre` at `x`. The step shrinks at the rows where
# `f` bends within it, until rounding would show. A row on a corner keeps the mean of its slopes.
central_differences <- function(x, centre, step, f) {
  rows <- seq_along(x)
  least_at_zero <- 1e-4 * step
  slopes <- NULL
  for (turn in 1:16) {
    exact_step <- (x + step) - x
    up <- f(x + exact_step, rows) - centre
    down <- centre - f(x - exact_step, rows)
    rise <- up + down
    size <- rowSums(abs(rise))
    is_straight <- is.finite(size) & rowSums(abs(up - down)) <= 1e-3 * size
    if (is.null(slopes)) {
      slopes <- rise / (2 * exact_step)
    } else {
      is_better <- is_straight | !is.finite(rowSums(slopes[rows, , drop = FALSE]))
      slopes[rows[is_better], ] <- (rise / (2 * exact_step))[is_better, ]
    }
    step <- step / 16
    open <- which(!is_straight)
    is_rounded <- step < ifelse(x[open] == 0, least_at_zero, 1e-11 * abs(x[open])) |
      size[open] < 1e-9 * rowSums(abs(centre[open, , drop = FALSE]))
    open <- open[!is_rounded %in% TRUE]
    if (length(open) == 0) break
    rows <- rows[open]
    x <- x[open]
    centre <- centre[open, , drop = FALSE]
  }
  slopes
}

# Whether the product of the `recipes` jumps somewhere in the range of the input `name`. The other
# inputs are those of a sample of the rows. A jump must exceed a `share` of the product's range.
has_jump <- function(recipes, name, inputs, scope, share) {
  gathered <- function(part) unique(unlist(lapply(recipes, `[[`, part)))
  x <- inputs[[name]]
  marks <- gathered("marks")
  is_alone <- identical(gathered("uses"), name)
  rows <- if (is_alone) 1 else union(utils::tail(marks, 16), spread_rows(length(x), 16))
  sampled <- c(marks, spread_rows(length(x), 200 %/% sqrt(length(rows))))
  points <- sort(unique(plain_numbers(x[sampled])))
  ends <- range(points)
  margins <- pmin(first_step(points), ifelse(ends == 0, Inf, 1e-5 * abs(ends)))
  points <- c(ends[[1]] - margins[[1]], points, ends[[2]] + margins[[2]])
  product <- function(numbers, rows) {
    own <- lapply(inputs[gathered("uses")], take_rows, rows)
    own[[name]] <- numbers_like(numbers, x)
    Reduce(`*`, lapply(recipes, function(recipe) {
      as_one_number(follow_recipe(recipe, own, scope))
    }))
  }
  lanes <- expand.grid(point = seq_along(points)[-1], row = rows)
  # The input itself moves in steps of its last digit.
  share <- max(share, min(16 * .Machine$double.eps * max(abs(ends)) / diff(range(points)), 1e-5))
  narrows_to_jump(product, points[lanes$point - 1], points[lanes$point], lanes$row, share)
}

# The weights are such that the jumps of several columns do not cancel.
as_one_number <- function(values) {
  values <- as_variable(values)
  if (is.factor(values)) {
    return(replace(as.integer(values), is.na(values), -1))
  }
  drop(as_columns(values) %*% sqrt(seq_len(NCOL(values)) + pi))
}

# Each interval is cut in four, and narrows to the part whose rise is unlike the others. That
# difference shrinks with the interval, unless there is a jump.
narrows_to_jump <- function(f, from, to, rows, share) {
  tolerance <- NULL
  for (turn in 1:40) {
    points <- cbind(from + outer(to - from, 0:3 / 4), to)
    values <- matrix(f(c(points), rep(rows, 5)), ncol = 5)
    is_finite <- is.finite(rowSums(values))
    if (is.null(tolerance)) {
      if (!any(is_finite)) break
      ends <- range(values[is_finite, ])
      tolerance <- share * diff(ends) + 1e-13 * max(abs(ends))
    }
    rises <- values[, -1, drop = FALSE] - values[, -5, drop = FALSE]
    largest <- function(x) x[cbind(seq_along(rows), max.col(x, "first"))]
    oddness <- abs(rises - (rowSums(rises) - largest(rises) + largest(-rises)) / 2)
    open <- which(is_finite & largest(oddness) > tolerance)
    if (length(open) == 0) {
      return(FALSE)
    }
    part <- max.col(oddness[open, , drop = FALSE], "first")
    from <- points[cbind(open, part)]
    to <- points[cbind(open, part + 1)]
    rows <- rows[open]
  }
  TRUE
}
