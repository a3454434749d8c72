# Saving and opening fits; see docs/saved-objects.md. A saved fit has its rows only where a glm has
# them, in `model`, `data` and (without the response) `qr$qr`. So it loses them when it is
# stripped as a glm is.

fit_format <- 3L

# The elements that need the model matrix, which saving never expands.
decomposed_elements <- c("qr", "qraux", "effects", "R")

# The core calls this to save a lazy vector that has not been read. It gives the values, or else a
# recipe. A fit whose values cannot be computed now must still be saved.
saved_element <- function(recipe) {
  origin <- opened(recipe$origin)
  # The predictors of a fit from a matrix are as large as its design, and `data` has them.
  if (recipe$name == "qr" && is.null(origin$inputs) && !origin$sparse) {
    return(c(recipe, list(design = or_null(weighted_design(origin)))))
  }
  is_elsewhere <- origin$is_remote && recipe$name != "covariance"
  if (is_elsewhere || recipe$name %in% decomposed_elements) {
    return(recipe)
  }
  or_null(compute_element(recipe)) %||% recipe
}

# The core calls this with a recipe that it has read.
opened_element <- function(recipe) {
  design <- recipe[["design"]]
  if (!is.null(design)) assign("design", design, cache_of(recipe$origin))
  recipe[names(recipe) != "design"]
}

# The fit in today's format, with the rows in its origin if any of its elements has them.
restored_fit <- function(fit) {
  if (is_own_posterior(fit)) refuse_without_rows()
  fit <- upgraded_fit(fit)
  origin <- .subset2(fit, "origin")
  rows <- cpp_unsaved_value(origin$rows)
  if (!has_rows(rows) && !origin$is_remote) restore_rows(unclass(fit), origin)
  fit
}

restore_rows <- function(fit, origin) {
  if (is.null(fit[["terms"]])) {
    return(hold_rows(origin, inputs = fit[["data"]]))
  }
  frame <- fit[["model"]] %||% if (!is.null(fit[["data"]])) or_null(frame_from_data(fit))
  if (!is.null(frame)) frame <- with_text_as_factors(frame)
  if (!is.null(frame) && length(changed_columns(origin$checks, frame, NULL)) == 0) {
    hold_rows(origin, frame)
  }
}

frame_from_data <- function(fit) {
  omitted <- fit[["na.action"]]
  omit <- function(frame) {
    if (is.null(omitted)) frame else structure(frame[-omitted, , drop = FALSE], na.action = omitted)
  }
  `attr<-`(model_frame(formula(fit$terms), fit$data, omit, fit$call), "terms", fit$terms)
}
