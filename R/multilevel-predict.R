# The levels' share of a prediction under each draw.

# A column for each draw: those of the group's levels, and then new ones from the population.
level_draws <- function(group, draws) {
  if (is.null(group$effect_places) && any(group$codes <= length(group$levels), na.rm = TRUE)) {
    stop_input(
      "This needs the levels of `", group$name, "`, which `keep_levels = FALSE` left out. Predict ",
      "with `re.form = NA`, or fit again."
    )
  }
  known <- if (is.null(group$effect_places)) {
    matrix(NA_real_, effect_count(group), nrow(draws))
  } else {
    t(draws[, group$effect_places, drop = FALSE])
  }
  count <- length(group$new_levels)
  if (count == 0) {
    return(unname(known))
  }
  width <- length(group$columns)
  new <- apply(draws[, group$covariance_places, drop = FALSE], 1, function(report) {
    root <- chol(correlation_matrix(report[-seq_len(width)], width))
    report[seq_len(width)] * crossprod(root, matrix(rnorm(width * count), width))
  })
  unname(rbind(known, matrix(new, ncol = nrow(draws))))
}

# The groups, each with those draws on the device as its `effects`.
with_level_draws <- function(groups, estimate, device) {
  lapply(groups, function(group) {
    group$effects <- gpu_array(level_draws(group, estimate$draws), "double", device)
    group
  })
}

# Rows by draws.
level_predictors <- function(block) {
  Reduce(`+`, lapply(block$groups, level_predictor, block$rows))
}

level_predictor <- function(group, rows) {
  width <- length(group$columns)
  before <- (group$codes[rows] - 1L) * width
  Reduce(`+`, lapply(seq_len(width), function(k) {
    group$effects[before + k, , drop = FALSE] * group$z[rows, k]
  }))
}

# A group's `z` at the rows of `data`.
group_columns <- function(group, data) {
  frame <- model.frame(group$terms, data, na.action = na.pass, xlev = group$xlevels)
  z <- model.matrix(group$terms, frame, contrasts.arg = group$contrasts)
  matrix(z, ncol = length(group$columns))
}

# The groups, each with the places of its `covariance` and its effects among the draws' variables.
with_draw_places <- function(groups, first, keeps_levels) {
  counts <- vapply(groups, covariance_count, 0)
  effects <- consecutive(vapply(groups, effect_count, 0), first + sum(counts))
  Map(groups, consecutive(counts, first), effects, f = function(group, covariance, effects) {
    c(group, list(covariance_places = covariance), if (keeps_levels) list(effect_places = effects))
  })
}
