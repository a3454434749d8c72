# How to average the prediction of a maximum. An average is a row of its value and its gradient.

# A row for each effect, of its estimate, its error and the ends of its interval.
maximum_effects <- function(fit, plan, vcov, level) {
  UseMethod("maximum_effects")
}

#' @export
maximum_effects.default <- function(fit, plan, vcov, level) {
  covariance <- given_covariance(fit, vcov %||% stats::vcov(fit, complete = FALSE))
  estimate <- estimate_of(fit)
  effects <- compared_averages(averages_with_gradients(plan, estimate), plan)
  table <- delta_table(effects, estimate, covariance, level)
  if (!all(estimate$is_estimated)) {
    table[!is_estimable(fit, estimate, effects[, -1, drop = FALSE]), ] <- NA
  }
  table
}

# A row for each effect, of its value and its gradient.
compared_averages <- function(averages, plan) {
  do.call(rbind, Map(averages, plan$changes, f = function(own, change) {
    if (!is.null(change$slope)) {
      return(own)
    }
    first <- first_settings(own, plan$cells)
    later <- later_settings(own, plan$cells)
    if (!plan$is_ratio) {
      return(later - first)
    }
    ratios <- later[, 1] / first[, 1]
    cbind(ratios, (later - ratios * first)[, -1, drop = FALSE] / first[, 1])
  }))
}

delta_table <- function(effects, estimate, covariance, level) {
  gradients <- effects[, 1 + which(estimate$is_estimated), drop = FALSE]
  errors <- sqrt(rowSums(gradients * (gradients %*% covariance)))
  unname(cbind(effects[, 1], errors, effects[, 1] + outer(errors, qnorm(interval_ends(level)))))
}

# Cells by the design's `width` columns: the pieces' own columns times `values`, whose `sums` are
# computed only if a piece is constant.
piece_sums <- function(block, pieces, values, width, sums) {
  found <- matrix(0, length(block$cells), width)
  for (piece in Filter(function(piece) !is.null(piece$columns), pieces)) {
    found[, piece$columns] <- found[, piece$columns] +
      if (is.null(piece$row)) cell_sums(block, piece$summed, values) else sums %*% rbind(piece$row)
  }
  found
}

averages_with_gradients <- function(plan, estimate) {
  width <- 1 + length(estimate$coefficients) + length(estimate$effects)
  average_changes(plan, estimate, width, function(block) {
    quantity <- function(name, eta) row_quantity(estimate$likelihood, name, eta)
    along_design <- function(values) {
      sums <- cell_sums(block, block$host_x %||% block$x, values)
      if (is.null(estimate$effects)) sums else cbind(sums, level_sums(block, values))
    }
    total <- function(values) cell_sums(block, without_idle_rows(block, values))
    times <- function(pieces) pieces_times(block, pieces, estimate$coefficients)
    gradient_of <- function(pieces, values, sums = total(values)) {
      piece_sums(block, pieces, values, width - 1, sums)
    }
    delayedAssign("slope", quantity("slope", block$eta))
    delayedAssign("slope_sums", total(slope))
    delayedAssign("bend", mean_bend(block$eta, quantity))
    delayedAssign("bend_sums", along_design(bend))
    rest <- NULL
    function(change, setting, pieces) {
      pieces <- placed_pieces(block, pieces)
      if (!is.null(change$slope)) {
        rate <- times(pieces)
        gradient <- gradient_of(pieces, slope, slope_sums)
        if (length(rate) == 1 && !is_gpu_array(rate)) {
          return(cbind(rate * slope_sums, rate * bend_sums + gradient))
        }
        return(cbind(total(slope * rate), along_design(bend * rate) + gradient))
      }
      if (setting == 1) {
        others <- replace(estimate$coefficients, change$columns, 0)
        rest <<- gpu_eval(predictors(block, others))
      }
      eta <- gpu_eval(rest + times(pieces))
      slopes <- quantity("slope", eta)
      gradient <- along_design(slopes)
      gradient[, change$columns] <- 0
      cbind(total(quantity("mean", eta)), gradient + gradient_of(pieces, slopes))
    }
  })
}

# A piece's `x` goes to the device. It is `summed` there too, unless it is sparse.
placed_pieces <- function(block, pieces) {
  lapply(pieces, function(piece) {
    if (is.null(piece$x)) {
      return(piece)
    }
    x <- piece_matrix(block, piece$x)
    replace(piece, c("x", "summed"), list(x, if (is_design(piece$x)) x else piece$x))
  })
}

pieces_times <- function(block, pieces, coefficients) {
  Reduce(`+`, init = 0, lapply(pieces, function(piece) {
    own <- coefficients[piece$columns]
    if (!is.null(piece$x)) {
      bare(gpu_gemm(piece$x, cbind(own)))
    } else if (!is.null(piece$z)) {
      bare(piece_levels(block, piece))
    } else if (length(piece$offset) > 1) {
      cpp_array(piece$offset, "double", block$device, NULL)
    } else {
      piece$offset %||% sum(piece$row * own)
    }
  }))
}

# The second derivative of the mean, by a central difference.
mean_bend <- function(eta, quantity) {
  step <- 1e-5 * (abs(eta) + 1e-3 * mean(abs(eta)) + .Machine$double.xmin)
  gpu_eval((quantity("slope", eta + step) - quantity("slope", eta - step)) / (2 * step))
}

# An aliased column is a combination of the others, so its coefficient could be anything if theirs
# made up for it. The data determine an effect only if that would leave it as it is.
is_estimable <- function(fit, estimate, gradients) {
  aliased <- which(!estimate$is_estimated)
  picks <- matrix(0, ncol(gradients), length(aliased))
  picks[cbind(aliased, seq_along(aliased))] <- 1
  information <- 0 * picks
  each_block(local_model(origin_of(fit)), estimate, width = length(aliased), function(block) {
    weights <- weighted_quantity(block, estimate, "curvature")
    for (columns in runs_of(length(aliased), block$panel)) {
      own <- gpu_gemm(block$x, picks[, columns, drop = FALSE]) * weights
      information[, columns] <<- information[, columns] +
        from_device(gpu_gemm(block$x, own, trans_a = TRUE))
    }
  })
  root <- full_root(estimate)
  whitened <- gradients %*% root
  moves <- gradients[, aliased, drop = FALSE] - whitened %*% crossprod(root, information)
  sizes <- sqrt(outer(rowSums(whitened^2), information[cbind(aliased, seq_along(aliased))]))
  rowSums(abs(moves) > 1e-5 * sizes, na.rm = TRUE) == 0
}
