# A fit's formula as the effects see it. Its `variables` are those of the model frame, the `offset`
# argument, and those of the group terms. Each has its `text`, its `values` at the rows to average
# over, and a recipe. `inputs` are at those rows too. The `observed` inputs and a variable's
# `fitted` values are those of the fit, and `unseen` names what it may read without showing it.

read_formula <- function(fit, model, wanted) {
  layout <- design_layout(fit$terms, model$frame, fit$contrasts, isTRUE(fit$sparse))
  layout$terms <- layout_terms(layout)
  reader <- new_reader(fit, model$frame)
  variables <- lapply(formula_variables(fit, model, layout), function(variable) {
    if (variable$role != "none") {
      expr <- written_out(variable$expr, function(expr) checked_value(expr, reader))
      variable$is_as_written <- identical(expr, variable$expr)
      variable$expr <- expr
      variable$unseen <- unseen_reads(expr, reader)
    }
    variable
  })
  for (k in needed_variables(variables, wanted, reader)) {
    variable <- variables[[k]]
    recipe <- variable_recipe(variable$expr, variable$stored, reader, variable$is_as_written)
    variables[[k]]$recipe <- recipe
    variables[[k]]$values <- variable$values %||% follow_recipe(recipe, reader$inputs, reader$scope)
  }
  for (k in seq_along(variables)) {
    if (variables[[k]]$role %in% c("term", "group")) variables[[k]]$fitted <- variables[[k]]$values
  }
  formula <- c(layout[c("terms", "assign")], list(
    variables = variables, reader = reader, inputs = reader$inputs, observed = reader$inputs,
    groups = model$groups, is_sparse = isTRUE(fit$sparse), codings = new.env()
  ))
  for (k in seq_along(model$groups)) {
    group <- model$groups[[k]]
    z <- if (length(group_variables(formula, k)) > 0) columns_of_group(formula, k, list(), NULL)
    is_same <- is.null(z) || agree(z, group$z, tolerance = rounding_of(reader$inputs))
    if (!is_same) stop_changed(deparse1(group$terms[[2]]))
  }
  formula
}

# A variable without a `wanted` input needs no recipe, unless that input may have another name.
needed_variables <- function(variables, wanted, reader) {
  roles <- vapply(variables, `[[`, "", "role")
  sources <- lapply(variables, function(variable) {
    if (variable$role != "none") sources_in(variable$expr)
  })
  every <- do.call(c, sources)
  is_simple <- function(source) is.name(source) && !holds_columns(source, reader)
  if (is.null(wanted) || !all(wanted %in% names(every), vapply(every, is_simple, NA))) {
    return(which(roles != "none"))
  }
  is_needed <- roles == "group" | lengths(sources) == 0 & roles != "none" |
    lengths(lapply(variables, `[[`, "unseen")) > 0
  which(is_needed | vapply(sources, function(own) any(wanted %in% names(own)), NA))
}

# Each has the `role` of "term", "offset", "group" or "none".
formula_variables <- function(fit, model, layout) {
  described <- function(terms) {
    Map(as.list(attr(terms, "variables"))[-1], predicted_variables(terms), f = function(own, full) {
      # R completes `scale(x, TRUE)` to a call with two centres.
      is_scale <- function_name(own) == "scale" && length(own) > 2
      list(text = deparse1(own), expr = if (is_scale) own else full)
    })
  }
  fixed <- described(fit$terms)
  roles <- rep("none", length(fixed))
  roles[unlist(lapply(layout$terms, `[[`, "variables"))] <- "term"
  roles[attr(fit$terms, "offset")] <- "offset"
  fixed <- Map(fixed, roles, seq_along(fixed), f = function(variable, role, k) {
    c(variable, list(role = role, stored = model$frame[[k]], values = layout$variables[[k]]))
  })
  offset <- model$frame[["(offset)"]]
  offsets <- if (!is.null(offset)) {
    list(list(
      text = "offset", expr = fit$call$offset, role = "offset", stored = offset, values = offset
    ))
  }
  slopes <- Map(model$groups, seq_along(model$groups), f = function(group, k) {
    lapply(described(group$terms), c, list(role = "group", group = k))
  })
  c(fixed, offsets, do.call(c, slopes))
}

variables_with <- function(formula, test) {
  which(vapply(formula$variables, test, NA))
}

group_variables <- function(formula, group) {
  variables_with(formula, function(variable) identical(variable$group, group))
}

# The values of some variables at `rows`, which is NULL for all. `changed` has others for some of
# them, at their places.
values_at <- function(formula, places, changed, rows) {
  lapply(places, function(k) {
    changed[k][[1]] %||% rows_of(formula$variables[[k]]$values, rows)
  })
}

rows_of <- function(x, rows) {
  if (is.null(rows) || length(rows) == NROW(x)) x else take_rows(x, rows)
}

# The `z` of a group term.
columns_of_group <- function(formula, k, changed, rows) {
  group <- formula$groups[[k]]
  count <- length(rows %||% group$codes)
  values <- lapply(values_at(formula, group_variables(formula, k), changed, rows), function(x) {
    if (NROW(x) == count) x else take_rows(x, rep(1, count))
  })
  attr(group$terms, "predvars") <- as.call(c(quote(list), values))
  attr(group$terms, "dataClasses") <- NULL # nolint: object_name_linter.
  group_columns(group, NULL)
}

# Variable `k` for other inputs, with the levels and contrasts that it has in the fit.
changed_variable <- function(formula, k, inputs) {
  variable <- formula$variables[[k]]
  values <- as_input_error(
    follow_recipe(variable$recipe, inputs, formula$reader$scope), paste0("`", variable$text, "`")
  )
  if (variable$role == "group" || !is.factor(variable$values)) {
    return(values)
  }
  structure(
    with_levels_of(values, levels(variable$values)), contrasts = attr(variable$values, "contrasts")
  )
}

# The formula at the rows of `newdata` that have no missing value, which it has as `kept`.
formula_at <- function(formula, newdata, envir) {
  reader <- formula$reader
  used <- variables_with(formula, function(variable) variable$role != "none")
  needed <- unique(unlist(lapply(formula$variables[used], function(variable) variable$recipe$uses)))
  for (label in intersect(needed, reader$fixed)) {
    stop_input(
      "`", label, "` cannot be computed for each row of `newdata` on its own. Make it a column of ",
      "the data, and fit the model again."
    )
  }
  inputs <- new_inputs(reader, needed, newdata, envir)
  values <- lapply(used, function(k) changed_variable(formula, k, inputs))
  is_kept <- rep(TRUE, nrow(newdata))
  for (k in seq_along(used)) {
    variable <- formula$variables[[used[[k]]]]
    is_known <- stats::complete.cases(inputs[variable$recipe$uses])
    is_usable <- is_usable_row(values[[k]])
    if (any(is_known & !is_usable)) {
      stop_input(
        "`", variable$text, "` has no value that the fit knows at row ",
        whole_number(which(is_known & !is_usable)[[1]]), " of `newdata`."
      )
    }
    is_kept <- is_kept & is_usable
  }
  formula$kept <- which(is_kept)
  formula$inputs <- lapply(inputs, rows_of, formula$kept)
  for (k in seq_along(used)) {
    formula$variables[[used[[k]]]]$values <- rows_of(values[[k]], formula$kept)
  }
  formula
}

is_usable_row <- function(x) {
  if (!is.double(x)) stats::complete.cases(x) else is.finite(rowSums(cbind(unclass(x))))
}

# The design, offset and groups of a formula_at().
formula_rows <- function(fit, formula, newdata) {
  count <- length(formula$kept)
  own <- formula$variables[seq_len(length(attr(fit$terms, "variables")) - 1)]
  frame <- lapply(own, function(variable) if (variable$role == "term") variable$values else NA)
  frame <- structure(
    setNames(frame, names(formula$reader$frame)[seq_along(own)]), class = "data.frame",
    row.names = c(NA, -count)
  )
  offsets <- Filter(function(variable) variable$role == "offset", formula$variables)
  list(
    x = suppressWarnings(formula_design(fit$terms, frame, fit$contrasts, fit$sparse)), rows = count,
    offset = Reduce(`+`, lapply(offsets, function(variable) plain_numbers(variable$values))),
    groups = Map(formula$groups, seq_along(formula$groups), f = function(group, k) {
      group <- group_in(group, newdata[formula$kept, , drop = FALSE], environment(fit$terms))
      if (anyNA(group$codes)) stop_input("`", group$name, "` has missing values in `newdata`.")
      if (length(group_variables(formula, k)) > 0) {
        group$z <- columns_of_group(formula, k, list(), seq_len(count))
      }
      group
    })
  )
}
