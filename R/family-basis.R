# A fit works in coordinates in which each part's columns are orthonormal. A part's basis has their
# `rotation`, with a row for each column of the design. The `null` space is what aliasing leaves
# open, in the same form.

family_design <- function(model) {
  x <- model$x
  if (is_design(x)) {
    return(x)
  }
  x <- if (cpp_lacks_doubles(list(x))) to_host(x) else x
  with_intercept(x, TRUE, c("(Intercept)", column_names(x)))
}

# Calls use(data) on the least squares of the definition's guesses, which checks the design.
with_guesses <- function(model, definition, device, use) {
  y <- numeric(model$rows)
  if (!is.null(definition$guess)) y <- suppressWarnings(definition$guess(model$y))
  if (!is.null(model$weights)) y[model$weights == 0] <- 0
  guesses <- list(
    x = family_design(model), y = y, weights = model$weights, rows = model$rows,
    offset = if (!is.null(definition$guess)) model$offset, likelihood = least_squares,
    add_intercept = FALSE, has_intercept = TRUE, frame = model$frame
  )
  if (is_gpu_array(model$x)) device <- device_for_doubles(cpp_choose_device(device, list(model$x)))
  with_data(with_claim(guesses, model$claim), device, use)
}

# It also has the coefficients of the guesses as coordinates, and their `spread` about that fit.
whitened_basis <- function(data, columns) {
  size <- length(data$names)
  fixed <- replace(numeric(size), columns, NA)
  found <- find_maximum(data, list(epsilon = 1e-8, maxit = 25), fixed)
  kept <- found$estimated
  rotation <- matrix(found$root, size, length(kept)) * sqrt(data$weight)
  list(
    rotation = rotation, kept = kept, null = null_columns(data, rotation, setdiff(columns, kept)),
    guessed = as.double(if (length(kept) > 0) {
      backsolve(rotation[kept, , drop = FALSE], found$coefficients[kept])
    }),
    spread = sqrt(max(0, utils::tail(found$deviances, 1)) / data$weight)
  )
}

# Each aliased column, less the combination of the others that it is.
null_columns <- function(data, rotation, aliased) {
  picks <- diag(1, nrow(rotation))[, aliased, drop = FALSE]
  if (length(aliased) == 0) {
    return(picks)
  }
  products <- Reduce(`+`, each_block(data$model, estimate_at(data, NULL), function(block) {
    own <- weighted(block, block$x[, aliased, drop = FALSE])
    from_device(gpu_gemm(block$x, own, trans_a = TRUE))
  }))
  without_rounding(picks - rotation %*% crossprod(rotation, products) / data$weight, data)
}

# Directions among the columns, in which those that have no part are exactly 0. The others move
# a predictor by about 1.
without_rounding <- function(directions, data) {
  moves <- abs(directions) * replace(data$sizes, data$sizes == 0, 1)
  greatest <- rep(apply(moves, 2, max), each = nrow(moves))
  directions * (moves >= 1e-8 * greatest) / greatest
}

# One for each part but the cuts. Parts with the same columns share one. Those of a centred part are
# found beside the intercept, so they have the mean 0. `dropped` columns are 0 in the parts that
# follow the main formula.
part_bases <- function(data, layout, is_centred, dropped = NULL) {
  known <- list()
  lapply(Filter(Negate(is_cuts), layout$parts), function(part) {
    lacks_intercept <- is_centred && part$has_offset
    columns <- sort(
      c(if (lacks_intercept) 1L, setdiff(part$columns, if (part$follows_main) dropped))
    )
    if (identical(columns, 1L) && !part$has_offset) {
      return(intercept_basis(layout))
    }
    key <- paste("of", toString(columns))
    basis <- known[[key]] <<- known[[key]] %||% whitened_basis(data, columns)
    if (lacks_intercept) basis$rotation <- basis$rotation[, -1, drop = FALSE]
    if (lacks_intercept) basis$kept <- basis$kept[-1]
    basis
  })
}

intercept_basis <- function(layout) {
  ones <- cbind(as.double(seq_along(layout$names) == 1))
  list(rotation = ones, kept = 1L, null = ones[, 0, drop = FALSE])
}

# The coordinates are the estimated coefficients themselves.
plain_bases <- function(layout, is_estimated) {
  lapply(Filter(Negate(is_cuts), layout$parts), function(part) {
    own <- is_estimated[part$places]
    list(rotation = part_map(part, layout)[, own, drop = FALSE], kept = part$columns[own])
  })
}

# For each part, the places of its coordinates.
coordinate_places <- function(layout, bases) {
  widths <- vapply(names(layout$parts), FUN.VALUE = 0, function(name) {
    ncol(bases[[name]]$rotation) %||% length(layout$parts[[name]]$places)
  })
  setNames(consecutive(widths), names(widths))
}

# What a move along each of the bases' columns of this `kind` does to the coefficients. Thresholds
# take up the intercept that a centred part lacks.
coefficient_moves <- function(layout, bases, kind) {
  size <- length(layout_coefficients(layout))
  cuts <- Find(is_cuts, layout$parts)$places
  do.call(cbind, unname(Map(layout$parts, bases[names(layout$parts)], f = function(part, basis) {
    if (is_cuts(part)) {
      return(diag(1, size)[, if (kind == "rotation") cuts else 0, drop = FALSE])
    }
    moves <- matrix(0, size, ncol(basis[[kind]]))
    moves[part$places, ] <- basis[[kind]][part$columns, , drop = FALSE]
    moves[cuts, ] <- -rep(basis[[kind]][1, ], each = length(cuts))
    moves
  })))
}

is_estimated_by <- function(layout, bases) {
  as.logical(unlist(Map(layout$parts, bases[names(layout$parts)], f = function(part, basis) {
    if (is_cuts(part)) rep(TRUE, length(part$places)) else part$columns %in% basis$kept
  })))
}
