# The levels' share of a prediction under each draw.

# The group at the rows of `newdata`. The `seed` is for the effects of any new levels.
group_in <- function(group, newdata, env) {
  slopes <- as.list(attr(group$terms, "predvars"))[-1]
  lacking <- c(
    Filter(function(expr) !all(all.vars(expr) %in% names(newdata)), group$factors),
    Filter(function(expr) !follows_newdata(expr, group, newdata), slopes)
  )
  if (length(lacking) > 0) {
    stop_input(
      "`newdata` lacks `", strtrim(deparse1(lacking[[1]]), 60),
      "`. To leave group terms out, give `re.form = NA`."
    )
  }
  if (is.null(group$values)) {
    stop_input(
      "This fit of gpubase 0.2.0 cannot tell the levels of `", group$name, "` apart, since they ",
      "print alike and its data are gone. Fit it again."
    )
  }
  group$codes <- level_codes(group, lapply(group$factors, eval, newdata, env))
  group$z <- group_columns(group, newdata)
  if (any(group$codes > length(group$levels), na.rm = TRUE)) group$seed <- sample.int(2^51, 1)
  group
}

# A group's `z` at the rows of `data`.
group_columns <- function(group, data) {
  if (length(variable_names(group$terms)) == 0) {
    return(matrix(1, if (is.data.frame(data)) nrow(data) else length(group$codes), 1))
  }
  slope_columns(group, model.frame(group$terms, data, na.action = na.pass))
}

slope_columns <- function(group, frame) {
  for (name in names(group$xlevels)) {
    frame[[name]] <- with_known_levels(frame[[name]], group$xlevels[[name]], name)
  }
  .checkMFClasses(attr(group$terms, "dataClasses"), frame)
  unname(host_matrix(dense_design(group$terms, frame, group$contrasts))[, group$kept, drop = FALSE])
}

# NA at the rows where a group lacks a value, and otherwise 0.
group_gaps <- function(groups) {
  Reduce(`+`, lapply(groups, function(group) ifelse(complete.cases(group$codes, group$z), 0, NA)))
}

group_at_rows <- function(group, rows) {
  replace(group, c("codes", "z"), list(group$codes[rows], group$z[rows, , drop = FALSE]))
}

# The groups, each with a column for each draw on the device: of its known levels' `effects`, and
# of the `roots` of its covariance matrix if it has new levels.
with_level_draws <- function(groups, estimate, device) {
  draws <- estimate$draws
  lapply(groups, function(group) {
    is_known <- group$codes <= length(group$levels)
    effects <- if (any(is_known, na.rm = TRUE)) {
      t(draws[, effect_places(group), drop = FALSE])
    } else {
      matrix(0, length(group$columns), nrow(draws))
    }
    group$effects <- gpu_array(unname(effects), "double", device)
    if (!all(is_known, na.rm = TRUE)) {
      group$roots <- gpu_array(covariance_roots(group, draws), "double", device)
    }
    group
  })
}

# A column for each draw, with the lower Cholesky factor by rows.
covariance_roots <- function(group, draws) {
  own <- seq_along(group$columns)
  roots <- apply(draws[, group$covariance_places, drop = FALSE], 1, function(report) {
    chol(correlation_matrix(report[-own], length(own))) * rep(report[own], each = length(own))
  })
  matrix(roots, ncol = nrow(draws))
}

# Rows by draws.
level_predictors <- function(block) {
  Reduce(`+`, lapply(block$groups, level_predictor, block$rows))
}

level_predictor <- function(group, rows) {
  codes <- group$codes[rows]
  z <- group$z[rows, , drop = FALSE]
  is_new <- codes > length(group$levels) & !is.na(codes)
  # A row with a new level takes nothing from the first known one, and the other way round.
  if (!all(is_new)) {
    before <- (replace(codes, is_new, 1L) - 1L) * ncol(z)
    known <- row_products(z * !is_new, function(k) group$effects[before + k, , drop = FALSE])
  }
  if (!any(is_new)) {
    return(known)
  }
  levels <- unique(codes[is_new])
  effects <- new_effects(group, levels)
  places <- match(codes, levels, 1L)
  new <- row_products(z * is_new, function(k) effects[[k]][places, , drop = FALSE])
  if (all(is_new)) new else new + known
}

row_products <- function(z, effects_of_column) {
  Reduce(`+`, lapply(seq_len(ncol(z)), function(k) effects_of_column(k) * z[, k]))
}

# For each column, new `levels` by draws. A random number depends on the seed and its own place
# alone, so a level has the same effects in every block, and those of all are never held at once.
new_effects <- function(group, levels) {
  roots <- group$roots
  width <- length(group$columns)
  extents <- c(length(levels), ncol(roots))
  level <- as_type(recycled(levels, prod(extents), roots), "index")
  place <- (level * ncol(roots) + axis_index(roots, extents, 2)) * width
  standard <- lapply(seq_len(width), function(k) {
    gpu_eval(with_dims(apply_op("rnorm_double", group$seed, place + k), extents))
  })
  lapply(seq_len(width), function(k) {
    gpu_eval(Reduce(`+`, lapply(seq_len(k), function(j) {
      standard[[j]] * spread_down(roots[(k - 1) * width + j, ], length(levels), roots)
    })))
  })
}

# The groups, each with the places of its `covariance` and its effects among the draws' variables.
with_draw_places <- function(groups, first, keeps_levels) {
  counts <- vapply(groups, covariance_count, 0)
  effects <- consecutive(vapply(groups, effect_count, 0), first + sum(counts))
  Map(groups, consecutive(counts, first), effects, f = function(group, covariance, effects) {
    c(group, list(covariance_places = covariance), if (keeps_levels) list(effect_places = effects))
  })
}
