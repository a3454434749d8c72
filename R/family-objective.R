# Describes a model from gpu_family() to the core; see src/models/predictors/row_likelihood.h.

one_column_design <- function(values) {
  new_design(list(list(number_part(values))), length(values), list(NULL, ""))
}

# The sum of a part's offsets, or NULL.
part_offset <- function(part, model) {
  own <- lapply(attr(model$x, "assign")[part$offsets], function(term) {
    plain_numbers(model$x$terms[[term + 1]][[1]]$values)
  })
  Reduce(`+`, c(own, if (part$has_offset && !is.null(model$offset)) list(model$offset)))
}

# The log-likelihood of the coordinates, as the core's objective.
row_objective <- function(model, definition, layout, bases, device) {
  rotations <- unique(c(list(intercept_basis(layout)$rotation), lapply(bases, `[[`, "rotation")))
  firsts <- cumsum(c(1, vapply(rotations, ncol, 0)))
  places <- coordinate_places(layout, bases)
  vectors <- c(unname(model$responses), if (!is.null(model$weights)) list(model$weights))
  description <- list(
    design = claimed_design(model), rotation = do.call(cbind, rotations),
    responses = length(model$responses), weights = length(vectors) * !is.null(model$weights),
    predictors = list(), size = length(unlist(places))
  )
  for (name in names(places)) {
    own <- list(coefficient = c(places[[name]], 1)[[1]], width = length(places[[name]]), offset = 0)
    if (is_cuts(layout$parts[[name]])) {
      description <- with_thresholds(description, own, model$y)
      next
    }
    offset <- part_offset(layout$parts[[name]], model)
    if (!is.null(offset)) own$offset <- length(vectors <- c(vectors, list(offset)))
    own$column <- firsts[vapply(rotations, identical, NA, bases[[name]]$rotation)][[1]]
    own$is_constant <- own$column == 1 && own$width == 1 && own$offset == 0
    description$predictors <- c(description$predictors, list(own))
  }
  description$vectors <- lapply(vectors, one_column_design)
  density <- compiled_rows(definition$density, response_names(model), layout, is_density = TRUE)
  cpp_row_likelihood(description, density, device)
}

claimed_design <- function(model) {
  with_claim(list(x = family_design(model)), model$claim)$x
}

# The design gets an indicator of each category. The thresholds times all but the first give a row's
# lower one, and times all but the last its upper one.
with_thresholds <- function(description, predictor, codes) {
  count <- predictor$width + 1
  part <- list(values = codes, width = count, table = rbind(0, diag(count)), is_constant = FALSE)
  design <- description$design
  rotation <- description$rotation
  description$design <- new_design(c(design$terms, list(list(part))), design$rows, list(NULL, NULL))
  description$rotation <- rbind(
    cbind(rotation, matrix(0, nrow(rotation), count)),
    cbind(matrix(0, count, ncol(rotation)), diag(count))
  )
  description$predictors <- c(description$predictors, lapply(ncol(rotation) + 2:1, function(first) {
    c(predictor, column = first, is_constant = FALSE)
  }))
  description
}

# Calls use(objective), which has the core's `pointer`.
with_family_objective <- function(model, definition, layout, bases, device, use) {
  make <- definition$objective %||% row_objective
  objective <- list2env(list(
    pointer = make(model, definition, layout, bases, device), derivatives = layout$derivatives,
    device = device
  ))
  on.exit(cpp_objective_release(objective$pointer))
  use(objective)
}
