# What changing an input does to the linear predictor of some `rows`, as a list of pieces. A piece
# is some `columns` of the model matrix, as one `row` for all or as a design `x`. Or it is an
# addition to the `offset`, or an addition `z` to the columns of a `group`.

# `value_at(setting, x)` gives the input, from its values `x`. A single value stands for all rows.
settings_change <- function(name, affected, formula, contrasts, value_at) {
  terms <- terms_with(formula, affected)
  at <- function(setting, rows) {
    inputs <- inputs_at(formula, affected, rows, except = name)
    value <- value_at(setting, rows_of(formula$inputs[[name]], rows))
    changed <- list()
    for (k in affected) {
      is_alone <- identical(formula$variables[[k]]$recipe$uses, name)
      inputs[[name]] <- if (is_alone || length(value) > 1) value else rep(value, length(rows))
      changed[[k]] <- changed_variable(formula, k, inputs)
      if (!all(is_usable_row(changed[[k]]))) {
        refuse_effect(name, formula, k, "has no value that the fit knows once it is changed")
      }
    }
    offsets <- lapply(offsets_among(formula, affected), function(k) {
      before <- rows_of(formula$variables[[k]]$values, rows)
      list(offset = plain_numbers(changed[[k]]) - plain_numbers(before))
    })
    groups <- lapply(groups_with(formula, affected), function(group) {
      z <- columns_of_group(formula, group, changed, rows)
      list(group = group, z = z - columns_of_group(formula, group, list(), rows))
    })
    c(lapply(terms, term_piece, formula, changed, rows), offsets, groups)
  }
  list(
    contrasts = contrasts, settings = length(contrasts) + 1, at = at,
    columns = which(formula$assign %in% vapply(terms, `[[`, 0L, "number"))
  )
}

inputs_at <- function(formula, places, rows, except = NULL) {
  used <- lapply(formula$variables[places], function(variable) variable$recipe$uses)
  lapply(formula$inputs[setdiff(unlist(used), except)], rows_of, rows)
}

terms_with <- function(formula, places) {
  Filter(function(term) any(term$variables %in% places), formula$terms)
}

offsets_among <- function(formula, places) {
  Filter(function(k) formula$variables[[k]]$role == "offset", places)
}

groups_with <- function(formula, places) {
  unique(unlist(lapply(formula$variables[places], `[[`, "group")))
}

# By the product rule. In `I(x - 3):I(x > 3)`, a row on the corner takes half of each side.
slope_pieces <- function(name, affected, formula, step, rows) {
  delayedAssign("inputs", inputs_at(formula, affected, rows))
  has_levels <- function(k) is.factor(as_variable(take_rows(formula$variables[[k]]$values, 1)))
  factors <- Filter(has_levels, affected)
  sides <- lapply(if (length(factors) > 0) c(-step, step) / 1000 else 0, function(shift) {
    changed <- list()
    for (k in factors) {
      x <- rows_of(formula$inputs[[name]], rows)
      inputs[[name]] <- numbers_like(plain_numbers(x) + shift, x)
      changed[[k]] <- changed_variable(formula, k, inputs)
    }
    changed
  })
  do.call(c, lapply(setdiff(affected, factors), function(k) {
    variable <- formula$variables[[k]]
    slope <- as_input_error(about = paste0("`", variable$text, "`"), recipe_slope(
      variable$recipe, name, inputs, rows_of(variable$values, rows), step, formula$reader$scope
    ))
    if (!all(is.finite(slope))) refuse_effect(name, formula, k, "has no finite slope at some row")
    if (length(sides) > 1) slope <- slope / length(sides)
    do.call(c, lapply(sides, function(changed) {
      with_values <- function(values) replace(changed, k, list(values))
      groups <- lapply(groups_with(formula, k), function(group) {
        z <- function(values) columns_of_group(formula, group, with_values(values), rows)
        list(group = group, z = z(slope) - z(0 * slope))
      })
      c(
        lapply(terms_with(formula, k), term_piece, formula, with_values(slope), rows), groups,
        lapply(offsets_among(formula, k), function(k) list(offset = plain_numbers(slope)))
      )
    }))
  }))
}

# The term's columns at `rows`, with the `changed` values of some variables.
term_piece <- function(term, formula, changed, rows) {
  columns <- which(formula$assign == term$number)
  values <- values_at(formula, term$variables, changed, rows)
  is_constant <- vapply(values, NROW, 0) == 1
  if (formula$is_sparse && !all(is_constant)) {
    values[is_constant] <- lapply(values[is_constant], take_rows, rep(1, length(rows)))
    entries <- term_columns(values, term$names, term$codes)
    x <- bind_blocks(list(entries), character(length(rows)))
    x@Dimnames <- list(NULL, NULL)
    return(list(columns = columns, x = x))
  }
  part_of <- function(x, k, name, code) {
    if (NROW(x) > 1) {
      return(design_part(x, name, code))
    }
    row <- if (is.factor(x)) known_coding(formula, k, code)[as.integer(x), ] else x
    number_part(rbind(plain_numbers(row)), is_constant = TRUE)
  }
  parts <- unname(Map(part_of, values, term$variables, term$names, term$codes))
  if (all(is_constant)) {
    return(list(columns = columns, row = as.vector(Reduce(outer, lapply(parts, `[[`, "values")))))
  }
  labels <- list(NULL, character(length(columns)))
  list(columns = columns, x = new_design(list(parts), length(rows), labels))
}

# Made once, since each level needs a row of it.
known_coding <- function(formula, k, code) {
  key <- paste(k, code)
  codings <- formula$codings
  codings[[key]] <- codings[[key]] %||%
    factor_coding(formula$variables[[k]]$values, code, formula$is_sparse)
  codings[[key]]
}
