# How to average the prediction of a posterior. An average is a row of its draws.

# Draws by effects.
effect_draws <- function(fit, plan, ndraws) {
  UseMethod("effect_draws")
}

#' @export
effect_draws.default <- function(fit, plan, ndraws) {
  compared_draws(averages_by_draw(plan, draws_estimate(fit, ndraws)), plan)
}

compared_draws <- function(averages, plan) {
  t(do.call(rbind, Map(averages, plan$changes, f = function(own, change) {
    if (!is.null(change$slope)) {
      return(own)
    }
    compare <- if (plan$is_ratio) `/` else `-`
    compare(later_settings(own, plan$cells), first_settings(own, plan$cells))
  })))
}

averages_by_draw <- function(plan, estimate) {
  draws <- estimate$coefficients
  # Then an average is linear in the coefficients, and no row needs to meet a draw.
  if (link_of(estimate$likelihood) == "identity" && length(plan$model$groups) == 0) {
    estimate$coefficients <- numeric(nrow(draws))
    check_effect_count(plan, ncol(draws))
    return(lapply(averages_with_gradients(plan, estimate), `%*%`, rbind(1, draws)))
  }
  is_log <- link_of(estimate$likelihood) == "log"
  average_changes(plan, estimate, ncol(draws), function(block) {
    quantity <- function(name, eta) {
      without_idle_rows(block, row_quantity(estimate$likelihood, name, eta))
    }
    levels <- if (length(block$groups) > 0) gpu_eval(level_predictors(block))
    design <- block$x
    offset <- if (!is.null(block$offset)) list(list(offset = block$offset))
    predictor <- function(pieces, replaced = NULL) {
      kept <- list(x = design, draws = draws * !seq_len(nrow(draws)) %in% replaced)
      pieces_by_draw(block, c(list(kept), offset, pieces), draws, levels)
    }
    delayedAssign("slopes", quantity("slope", predictor(list())))
    delayedAssign("slope_sums", cell_sums(block, slopes))
    first <- NULL
    function(change, setting, pieces) {
      if (!is.null(change$slope)) {
        force(slope_sums)
        return(cpp_with_temporary_arrays(function() {
          slope_draws(block, placed_pieces(block, pieces), draws, slopes, slope_sums)
        }))
      }
      # Under a log link, a shift of all the rows' predictors multiplies their sum.
      shift <- if (is_log && all(is_constant_piece(pieces))) constant_draws(pieces, draws)
      if (setting > 1 && !is.null(shift) && !is.null(first$shift)) {
        return(first$sums * rep(exp(shift - first$shift), each = nrow(first$sums)))
      }
      sums <- cpp_with_temporary_arrays(function() {
        cell_sums(block, quantity("mean", predictor(placed_pieces(block, pieces), change$columns)))
      })
      if (setting == 1) first <<- list(sums = sums, shift = shift)
      sums
    }
  })
}

# A pass over rows by draws is what takes the time, so the pieces share one where they can.
slope_draws <- function(block, pieces, draws, slopes, slope_sums) {
  is_constant <- is_constant_piece(pieces)
  sums <- slope_sums * rep(constant_draws(pieces[is_constant], draws), each = nrow(slope_sums))
  others <- pieces[!is_constant]
  is_dense <- vapply(others, function(piece) is.null(piece$z) && !is_sparse(piece$x), NA)
  if (is.null(block$places) && any(is_dense)) {
    product <- stacked_pieces(block, others[is_dense], draws)
    along <- gpu_gemm(product$x * block$shares, slopes, trans_a = TRUE)
    sums <- sums + colSums(from_device(along) * product$draws)
    others <- others[!is_dense]
  }
  if (length(others) == 0) {
    return(sums)
  }
  sums + cell_sums(block, slopes * pieces_by_draw(block, others, draws))
}

is_constant_piece <- function(pieces) {
  vapply(pieces, function(piece) !is.null(piece$row), NA)
}

constant_draws <- function(pieces, draws) {
  Reduce(`+`, init = numeric(ncol(draws)), lapply(pieces, function(piece) {
    drop(piece$row %*% piece_draws(piece, draws))
  }))
}

piece_draws <- function(piece, draws) {
  piece$draws %||% draws[piece$columns, , drop = FALSE]
}

# Dense pieces as one product, of `x` and `draws`.
stacked_pieces <- function(block, pieces, draws) {
  column <- function(values) {
    if (!is_gpu_array(values)) values <- cpp_array(values, "double", block$device, NULL)
    recycled(values, length(block$rows))
  }
  factors <- lapply(pieces, function(piece) {
    if (!is.null(piece$x)) {
      list(piece$x, piece_draws(piece, draws))
    } else if (!is.null(piece$row)) {
      list(column(1), constant_draws(list(piece), draws))
    } else {
      list(column(piece$offset), rep(1, ncol(draws)))
    }
  })
  list(
    x = do.call(cbind, lapply(factors, `[[`, 1)), draws = do.call(rbind, lapply(factors, `[[`, 2))
  )
}

# Rows by draws, added to `start`.
pieces_by_draw <- function(block, pieces, draws, start = NULL) {
  is_apart <- vapply(pieces, function(piece) !is.null(piece$z) || is_sparse(piece$x), NA)
  addends <- lapply(pieces[is_apart], function(piece) {
    if (is.null(piece$z)) {
      gpu_gemm(piece$x, piece_draws(piece, draws))
    } else {
      piece_levels(block, piece)
    }
  })
  if (!all(is_apart)) {
    product <- stacked_pieces(block, pieces[!is_apart], draws)
    addends <- c(addends, list(gpu_gemm(product$x, product$draws)))
  }
  Reduce(`+`, c(addends, if (!is.null(start)) list(start)))
}

# Rows by draws, for a piece that has a group's columns `z`.
piece_levels <- function(block, piece) {
  group <- block$groups[[piece$group]]
  group[c("codes", "z")] <- list(group$codes[block$rows], piece$z)
  level_predictor(group, seq_along(block$rows))
}
