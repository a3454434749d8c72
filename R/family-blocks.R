# The rows of a fit from gpu_family(), a block at a time; see R/models-blocks.R. Its estimate also
# has the `definition`, the `layout`, all the `parameters`, and the `predictors`, each with the
# `weights` of its columns or categories. The `coefficients` are those of the first main predictor.

family_estimate <- function(fit, parameters = fit$coefficients) {
  estimate <- origin_of(fit)$estimate
  layout <- fit$layout
  parameters <- unname(replace(parameters, is.na(parameters), 0))
  predictors <- lapply(layout_predictors(layout), function(predictor) {
    own <- as.matrix(parameters)[predictor$places, , drop = FALSE]
    c(predictor, list(weights = predictor$map %*% own + predictor$fixed))
  })
  main <- predictors[[main_parts(layout)[[1]]]]$weights
  structure(class = "gpubase_family_estimate", c(estimate, list(
    definition = definition_of(estimate$likelihood), layout = layout, parameters = parameters,
    predictors = predictors, coefficients = if (is.matrix(parameters)) main else drop(main),
    is_estimated = !is.na(fit$coefficients), root = fit[["covariance_root"]], compiled = new.env(),
    width = if (is.matrix(parameters)) {
      ncol(parameters) * length(predictors)
    } else {
      length(parameters) + length(predictors)^2
    }
  )))
}

as_block_array <- function(block, x) {
  cpp_array(x, "double", block$device, list(dim = dim(x))[is.matrix(x)])
}

# A predictor at the block's rows: an array, or else plain numbers with one for each draw. A
# threshold is that of the category `y`, which is the rows' own by default.
block_predictor <- function(block, predictor, y = NULL, weights = predictor$weights) {
  if (is.null(predictor$columns)) {
    return(
      if (is.null(y)) {
        bare(as_block_array(block, weights)[block$y, , drop = FALSE])
      } else {
        weights[y, ]
      }
    )
  }
  has_offset <- predictor$has_offset && !is.null(block$offset)
  if (!predictor$has_offset && all(weights[-1, ] == 0)) {
    return(weights[1, ])
  }
  product <- bare(gpu_gemm(block$x, weights))
  if (has_offset) product + block$offset else product
}

block_predictors <- function(block, estimate, y = NULL) {
  lapply(estimate$predictors, block_predictor, block = block, y = y)
}

# The value and its derivatives up to the `order`, as RowFunction::compute() lists them.
row_terms <- function(pointer, block, estimate, columns, predictors, order) {
  extents <- c(length(block$rows), NCOL(estimate$parameters))
  shape <- if (is.matrix(estimate$parameters)) list(dim = as.integer(extents))
  cpp_row_terms(
    pointer, c(columns, predictors), extents[[1]], extents[[2]], order, block$device, shape
  )
}

density_terms <- function(block, estimate, order) {
  model <- block$model
  compiled <- estimate$compiled
  if (is.null(compiled$density)) {
    density <- definition_of(model$likelihood)$density
    compiled$density <- compiled_rows(density, response_names(model), estimate$layout, TRUE)
  }
  columns <- lapply(model$responses, block$part_of)
  row_terms(compiled$density, block, estimate, columns, block_predictors(block, estimate), order)
}

# At one value `y` of the outcome.
outcome_terms <- function(outcome, y, block, estimate, order,
                          predictors = block_predictors(block, estimate, y)) {
  row_terms(outcome$pointer, block, estimate, list(as.double(y)), predictors, order)
}

# The rows' derivatives by the coefficients times `root`, from their `slopes` by the predictors.
along_root <- function(block, estimate, slopes, root, y = NULL) {
  Reduce(function(a, b) gpu_eval(a + b), Map(estimate$predictors, slopes, f = function(own, slope) {
    own$has_offset <- FALSE
    moves <- block_predictor(block, own, y, own$map %*% root[own$places, , drop = FALSE])
    if (!is_gpu_array(moves)) moves <- spread_down(moves, length(block$rows), slope)
    with_dims(moves * slope, c(length(block$rows), ncol(root)))
  }))
}

# nolint start: object_name_linter, object_length_linter.
#' @export
block_scores.gpubase_family_estimate <- function(block, estimate) {
  if (!is.null(estimate$scores)) {
    return(estimate$scores(block))
  }
  slopes <- lapply(density_terms(block, estimate, 1)[-1], weighted, block = block)
  along_root(block, estimate, slopes, diag(1, length(estimate$parameters)))
}
# nolint end
