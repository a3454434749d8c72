# The analysis of a fit works on its rows a block at a time, as device arrays. An estimate is a list
# of the likelihood, the coefficients with 0 for the aliased ones, a root of their unscaled
# covariance, their names, whether the first is an added intercept, and the device. That of a
# posterior has a column of coefficients for each draw, and the draws of the `auxiliary` parameter.

estimate_at <- function(data, maximum) {
  list(
    likelihood = data$model$likelihood, coefficients = maximum$coefficients, names = data$names,
    added_intercept = data$added_intercept, device = data$device
  )
}

# From the fit's own elements, which other packages change to see what follows.
estimate_of <- function(fit, origin = origin_of(fit)) {
  coefficients <- .subset2(fit, "coefficients")
  estimate <- origin$estimate
  is_estimated <- !is.na(coefficients)
  coefficients[!is_estimated] <- 0
  estimate$coefficients <- unname(coefficients)
  estimate$root <- .subset2(fit, "covariance_root")
  estimate$last_step <- .subset2(fit, "last_step")
  estimate$is_estimated <- is_estimated
  levels <- .subset2(fit, "group_estimates")
  if (!is.null(levels)) {
    # A maximum's levels are one draw. Without deviations, any new level has the effect 0.
    places <- unlist(lapply(origin$groups, `[[`, "covariance_places"))
    estimate$draws <- rbind(replace(levels, places, 0))
  }
  estimate
}

# With a row for each coefficient.
full_root <- function(estimate, root = estimate$root) {
  if (all(estimate$is_estimated)) {
    return(root)
  }
  full <- matrix(0, length(estimate$is_estimated), ncol(root))
  full[estimate$is_estimated, ] <- root
  full
}

# That of the model's arrays, or the fit's own, or the default.
block_device <- function(model, preferred) {
  like <- first_array(list(model$x, model$y, model$weights, model$offset))
  device <- if (!is.null(like)) {
    cpp_array_device(like)
  } else if (length(preferred) > 0 && cpp_has_device(preferred[[1]])) {
    preferred[[1]]
  } else {
    cpp_default_device()
  }
  device_for_doubles(device)
}

# A GPU likes few launches, and the CPU likes memory that it has touched before.
block_elements <- function(device) {
  memory <- cpp_memory(device, FALSE)
  most <- if (device == "cpu") 2^22 else 2^27
  max(1024, min(most, (memory[["limit"]] - memory[["in_use"]]) / 8 / 16))
}

# A list of f(block) for each block, which is an environment with `x`, `eta`, `y`, `weights`,
# `trials`, `offset` and the `rows` that they are of. Each is made when it is first used. `width` is
# the most columns that `f` makes. A block of a sparse design also has it as `host_x`, and is all of
# it unless there are draws.
each_block <- function(model, estimate, f,
                       width = estimate$width %||% NCOL(estimate$coefficients)) {
  device <- block_device(model, estimate$device)
  x <- with_intercept(model$x, estimate$added_intercept, estimate$names)
  is_dense <- is_design(x)
  if (is_dense) x["claim"] <- list(model$claim)
  elements <- block_elements(device)
  extents <- dim(x)
  size <- if (is_dense) elements / max(extents[[2]], width) else extents[[1]]
  part <- function(rows) x
  if (!is_dense && is.matrix(estimate$coefficients)) {
    size <- elements / width
    by_rows <- Matrix::t(x)
    part <- function(rows) sparse_rows(by_rows, rows)
  }
  delayedAssign(
    "groups", if (length(model$groups) > 0) with_level_draws(model$groups, estimate, device)
  )
  if (!is.null(model$absorbed)) estimate$effects <- gpu_array(estimate$effects, "double", device)
  lapply(runs_of(extents[[1]], size), function(rows) {
    f(new_block(model, part(rows), rows, estimate, device, elements, groups))
  })
}

# The same for an `f` that neither keeps nor returns a device array. Each block's arrays are freed
# at once, since R's collections would take longer than a GPU's work on them.
each_block_freed <- function(model, estimate, f, ...) {
  each_block(model, estimate, ..., f = function(block) {
    # The levels' draws serve the later blocks too.
    force(block$groups)
    cpp_with_temporary_arrays(function() f(block))
  })
}

# A run of rows, from the transpose. Matrix's own `[` takes as long as the whole matrix is large.
sparse_rows <- function(by_rows, rows) {
  starts <- by_rows@p[c(rows, max(rows) + 1)]
  entries <- starts[[1]] + seq_len(starts[[length(starts)]] - starts[[1]])
  Matrix::sparseMatrix(
    j = by_rows@i[entries] + 1L, p = starts - starts[[1]], x = by_rows@x[entries],
    dims = c(length(rows), nrow(by_rows))
  )
}

# The block is this call's own frame, and the arguments from `x` on are never given: R computes a
# default when it is first used, at less cost than delayedAssign() has.
new_block <- function(model, design, rows, estimate, device, elements, groups,
                      x = if (is.null(host_x)) expand(design) else upload(host_x),
                      y = part_of(model$y), weights = part_of(model$weights),
                      offset = part_of(model$offset), trials = part_of(model$trials),
                      eta = gpu_eval(predictors(block, estimate$coefficients)),
                      panel = max(1, elements %/% length(rows))) {
  block <- environment()
  host_x <- if (!is_design(design)) design
  part_of <- function(x, type = "double") {
    if (!is.null(x)) cpp_array(if (length(rows) < length(x)) x[rows] else x, type, device, NULL)
  }
  expand <- function(x) {
    # The CPU stands in for their device.
    if (device == "cpu") x <- with_host_values(x, function(values) cpp_lacks_doubles(list(values)))
    shape <- list(dim = c(length(rows), length(column_names(x))))
    cpp_design_rows(x, rows[[1]] - 1, length(rows), device, shape)
  }
  upload <- function(x) gpu_sparse(unnamed(x), "double", device)
  block
}

# Matrix answers unname() with a message.
unnamed <- function(x) {
  `dimnames<-`(x, list(NULL, NULL))
}

# A column for each column of coefficients, or a vector for a vector.
predictors <- function(block, coefficients) {
  product <- if (is.matrix(coefficients)) {
    gpu_gemm(block$x, coefficients)
  } else if (is.null(block$host_x)) {
    # The checks of gpu_gemm() would take longer than a small product does.
    extents <- as.double(c(length(block$rows), 1, length(coefficients)))
    cpp_gemm(block$x, coefficients, NULL, 1, 1, FALSE, FALSE, extents, "double", NULL, NULL)
  } else {
    bare(gpu_gemm(block$x, as.matrix(coefficients)))
  }
  if (length(block$groups) > 0) {
    levels <- level_predictors(block)
    product <- product + if (is.matrix(coefficients)) levels else bare(levels)
  }
  if (!is.null(block$model$absorbed)) product <- product + absorbed_part(block)
  if (is.null(block$offset)) product else product + block$offset
}

# A row without weight may have any values.
weighted <- function(block, values) {
  if (is.null(block$weights)) {
    return(values)
  }
  with_attributes(
    apply_op("ifelse", block$weights > 0, values * block$weights, 0), shape_of(values)
  )
}

weighted_quantity <- function(block, estimate, name) {
  weighted(block, row_quantity(estimate$likelihood, name, block$eta, block$y))
}

# The diagonal of x %*% root %*% diag(signs) %*% t(root) %*% t(x).
row_variances <- function(block, root, signs = 1) {
  total <- NULL
  for (columns in runs_of(ncol(root), max(block$panel, if (is.null(block$host_x)) ncol(root)))) {
    squares <- gpu_gemm(block$x, root[, columns, drop = FALSE])^2
    if (any(signs < 0)) squares <- sweep(squares, 2, signs[columns], "*")
    total <- gpu_eval(if (is.null(total)) rowSums(squares) else total + rowSums(squares))
  }
  total %||% recycled(cpp_array(0, "double", block$device, NULL), length(block$rows))
}

# A leverage above this is 1. The normal equations lose more digits than lm.influence() allows for.
full_leverage <- 1 - 1e-10

# With the weights that the root was made from, so that they sum to the rank and a 1 is exact.
leverages <- function(block, estimate) {
  eta <- predictors(block, estimate$coefficients - (estimate$last_step %||% 0))
  curvatures <- row_quantity(estimate$likelihood, "curvature", eta, block$y)
  weighted(block, curvatures * row_variances(block, full_root(estimate)))
}

# crossprod(x * multipliers), in R.
scaled_gram <- function(block, multipliers) {
  if (is.null(block$host_x)) {
    return(from_device(crossprod(block$x * multipliers)))
  }
  unname(as.matrix(Matrix::crossprod(block$host_x * from_device(multipliers))))
}

# One of a glm's elements for each row, or the leverages, as an R vector.
row_element <- function(model, estimate, name) {
  if (name %in% c("y", "prior.weights")) {
    given <- if (name == "y") model$y else model$weights %||% rep(1, model$rows)
    return(as.double(as.vector(if (is_gpu_array(given)) from_device(given) else unclass(given))))
  }
  if (name == "offset") {
    return(as.double(as.vector(model$offset) %||% numeric(model$rows)))
  }
  quantity <- function(block, name) row_quantity(estimate$likelihood, name, block$eta, block$y)
  joined(each_block(model, estimate, function(block) {
    from_device(switch(name,
      linear.predictors = block$eta,
      fitted.values = fitted_means(estimate$likelihood, block$eta),
      residuals = quantity(block, "score") / quantity(block, "curvature"),
      weights = weighted_quantity(block, estimate, "curvature"),
      hat = leverages(block, estimate)
    ))
  }))
}
