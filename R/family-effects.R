# Average effects under a family of gpu_family(). An average has the columns of each of the
# outcome's values in turn: its value and gradient for a maximum, and its draws for a posterior.

# A Cox model has no mean.
effect_outcome <- function(estimate, plan) {
  chosen_outcome(estimate, if (plan$is_ratio && !is.null(estimate$definition$outcomes$risk)) "risk")
}

# The averages of each change, for each of so many values.
by_outcome_value <- function(averages, count) {
  width <- ncol(averages[[1]]) / count
  lapply(consecutive(rep(width, count)), function(own) {
    lapply(averages, function(all) all[, own, drop = FALSE])
  })
}

# What the pieces add to each predictor: arrays, or else numbers for the draws.
predictor_moves <- function(block, pieces, estimate) {
  lapply(estimate$predictors, function(predictor) {
    is_seen <- function(piece) {
      if (is.null(piece$columns)) {
        predictor$has_offset
      } else {
        any(predictor$weights[piece$columns, ] != 0)
      }
    }
    own <- if (!is_cuts(predictor)) Filter(is_seen, pieces)
    if (all(is_constant_piece(own))) {
      return(constant_draws(own, predictor$weights))
    }
    bare(pieces_by_draw(block, own, predictor$weights))
  })
}

# Arrays of rows by draws, or numbers for the draws.
add_by_draw <- function(block, a, b) {
  if (is_gpu_array(a) != is_gpu_array(b) && min(length(a), length(b)) > 1) {
    spread <- function(x) if (is_gpu_array(x)) x else bare(by_draw(block, x))
    return(spread(a) + spread(b))
  }
  if (is_gpu_array(a) || is_gpu_array(b)) gpu_eval(a + b) else a + b
}

# The predictors once the pieces have replaced some columns.
changed_predictors <- function(block, estimate, moves, columns) {
  Map(estimate$predictors, moves, f = function(predictor, move) {
    if (!is_cuts(predictor)) predictor$weights[columns, ] <- 0
    add_by_draw(block, block_predictor(block, predictor, 1), move)
  })
}

# The sum of the `slopes` times the `moves`.
directed <- function(block, slopes, moves) {
  is_moved <- !vapply(moves, function(move) !is_gpu_array(move) && all(move == 0), NA)
  Reduce(`+`, init = 0 * block$shares, Map(slopes[is_moved], moves[is_moved], f = \(slope, move) {
    bare(slope) * if (is_gpu_array(move) || length(move) == 1) move else bare(by_draw(block, move))
  }))
}

family_averages <- function(plan, estimate, outcome) {
  values <- outcome_values(outcome)
  size <- length(estimate$parameters)
  count <- length(estimate$predictors)
  pairs <- outer(seq_len(count), seq_len(count), \(k, l) choose(pmax(k, l), 2) + pmin(k, l))
  average_changes(plan, estimate, length(values) * (1 + size), function(block) {
    total <- function(x) cell_sums(block, without_idle_rows(block, x))
    # Cells by coefficients, from each predictor's sums by column, or else its one total.
    gathered <- function(y, by_column, by_row) {
      gradient <- matrix(0, length(block$cells), size)
      for (k in seq_len(count)) {
        own <- estimate$predictors[[k]]
        gradient[, own$places] <- gradient[, own$places] +
          if (is_cuts(own)) {
            total(by_row[[k]]) %*% own$map[y, , drop = FALSE]
          } else {
            by_column(k) %*% own$map
          }
      }
      gradient
    }
    delayedAssign("observed", block_predictors(block, estimate, 1))
    delayedAssign("curved", lapply(values, function(y) {
      outcome_terms(outcome, y, block, estimate, 2, at_category(observed, block, estimate, y))
    }))
    of_pieces <- function(pieces, slope) {
      piece_sums(block, pieces, slope, ncol(block$x), total(slope))
    }
    slope_sums <- function(y, terms, pieces, moves) {
      slopes <- terms[1 + seq_len(count)]
      bends <- lapply(seq_len(count), function(k) {
        directed(block, terms[1 + count + pairs[k, ]], moves)
      })
      cbind(total(directed(block, slopes, moves)), gathered(y, by_row = bends, function(k) {
        cell_sums(block, block$x, bends[[k]]) + of_pieces(pieces, slopes[[k]])
      }))
    }
    level_sums <- function(y, predictors, pieces, replaced) {
      own <- at_category(predictors, block, estimate, y)
      terms <- outcome_terms(outcome, y, block, estimate, 1, own)
      cbind(total(terms[[1]]), gathered(y, by_row = terms[-1], function(k) {
        sums <- cell_sums(block, block$x, terms[[1 + k]])
        sums[, replaced] <- 0
        sums + of_pieces(pieces, terms[[1 + k]])
      }))
    }
    function(change, setting, pieces) {
      pieces <- placed_pieces(block, pieces)
      moves <- predictor_moves(block, pieces, estimate)
      if (!is.null(change$slope)) {
        return(do.call(cbind, Map(slope_sums, values, curved, list(pieces), list(moves))))
      }
      predictors <- changed_predictors(block, estimate, moves, change$columns)
      do.call(cbind, lapply(values, level_sums, predictors, pieces, change$columns))
    }
  })
}

# nolint start: object_name_linter, object_length_linter.

#' @export
maximum_effects.gpu_family_fit <- function(fit, plan, vcov, level) {
  estimate <- family_estimate(fit)
  outcome <- effect_outcome(estimate, plan)
  averages <- by_outcome_value(
    family_averages(plan, estimate, outcome), length(outcome_values(outcome))
  )
  effects <- do.call(rbind, lapply(averages, compared_averages, plan))
  table <- delta_table(effects, estimate, covariance_for(fit, vcov), level)
  table[!is_determined(fit, effects), ] <- NA
  structure(table, groups = outcome$labels)
}

#' @export
effect_draws.gpu_family_posterior <- function(fit, plan, ndraws) {
  # nolint end
  estimate <- draws_estimate(fit, ndraws)
  outcome <- effect_outcome(estimate, plan)
  values <- outcome_values(outcome)
  averages <- average_changes(plan, estimate, length(values) * ncol(estimate$parameters), \(block) {
    function(change, setting, pieces) {
      force(block$x)
      cpp_with_temporary_arrays(function() {
        moves <- predictor_moves(block, placed_pieces(block, pieces), estimate)
        is_slope <- !is.null(change$slope)
        predictors <- if (is_slope) {
          block_predictors(block, estimate, 1)
        } else {
          changed_predictors(block, estimate, moves, change$columns)
        }
        do.call(cbind, lapply(values, function(y) {
          own <- at_category(predictors, block, estimate, y)
          terms <- outcome_terms(outcome, y, block, estimate, is_slope, own)
          found <- if (is_slope) directed(block, terms[-1], moves) else terms[[1]]
          found <- with_dims(recycled(found, length(terms[[1]])), dim(terms[[1]]))
          cell_sums(block, without_idle_rows(block, found))
        }))
      })
    }
  })
  draws <- lapply(by_outcome_value(averages, length(values)), compared_draws, plan)
  structure(do.call(cbind, draws), groups = outcome$labels)
}

# Whether aliasing leaves each of these functions of the coefficients as it is. A row has the value
# and the gradient of one.
is_determined <- function(fit, functions) {
  gradients <- functions[, -1, drop = FALSE]
  rounding <- 1e-6 * abs(gradients) %*% abs(fit$null_space) + 1e-12 * abs(functions[, 1])
  rowSums(abs(gradients %*% fit$null_space) > rounding, na.rm = TRUE) == 0
}
