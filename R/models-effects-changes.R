# Which changes to make. A change has its `contrasts`, and either `slope(rows)`, or a number of
# `settings` with `at(setting, rows)` and the `columns` of the model matrix that those replace. Each
# setting is compared with the first. Both functions give the pieces of R/models-effects-pieces.R.

chosen_variables <- function(variables, usual, possible = usual) {
  if (length(possible) == 0 || is.null(variables) && length(usual) == 0) {
    stop_input("The model has no variables.")
  }
  if (!all(variables %in% possible)) {
    stop_input("`variables` must name some of ", name_list(possible), ".")
  }
  chosen <- unique(variables %||% usual)
  setNames(chosen, chosen)
}

is_zero_or_one <- function(x) {
  is_binary <- function(x) all(x == 0 | x == 1, na.rm = TRUE)
  is_binary(utils::head(x, 100)) && is_binary(x) && isTRUE(any(x == 0) && any(x == 1))
}

is_discrete <- function(x) {
  is.factor(x) || is.character(x) || is.logical(x) || is_zero_or_one(unclass(x))
}

level_contrasts <- function(labels, is_ratio) {
  paste(labels[-1], if (is_ratio) "/" else "-", labels[[1]])
}

# For a fit from the matrix `observed`.
column_changes <- function(fit, observed, variables, is_ratio) {
  names <- make.unique(design_names(fit))
  if (is_gpu_sparse(observed)) observed <- as_host_sparse(observed)
  lapply(chosen_variables(variables, names[seq_along(names) != fit$intercept]), function(name) {
    j <- match(name, names)
    piece <- function(value) list(columns = j, row = value)
    x <- if (is_matrix(observed)) observed[, j - fit$added_intercept] else observed
    if (is_zero_or_one(x)) {
      list(
        contrasts = level_contrasts(0:1, is_ratio), settings = 2, columns = j,
        at = function(setting, rows) list(piece(setting - 1))
      )
    } else if (is_ratio) {
      list(contrasts = "+1", settings = 2, at = function(setting, rows) list(piece(setting - 1)))
    } else {
      list(contrasts = "dY/dX", slope = function(rows) list(piece(1)))
    }
  })
}

formula_changes <- function(formula, variables, is_ratio) {
  inputs_of <- function(roles) {
    own <- Filter(function(variable) variable$role %in% roles, formula$variables)
    found <- lapply(own, function(variable) variable$recipe[c("uses", "barred")])
    setdiff(unlist(found), formula$reader$hidden)
  }
  usual <- inputs_of(c("term", "group"))
  lapply(chosen_variables(variables, usual, union(usual, inputs_of("offset"))), function(name) {
    source <- formula$reader$came_from[[name]]
    for (k in variables_with(formula, function(variable) may_read(variable$unseen, source))) {
      refuse_effect(name, formula, k, "may read it in code that the formula does not show")
    }
    for (k in variables_with(formula, function(variable) may_read(variable$recipe$reads, source))) {
      refuse_effect(name, formula, k, "may read it from a data frame or an environment")
    }
    for (k in variables_with(formula, function(variable) name %in% variable$recipe$barred)) {
      refuse_effect(name, formula, k, "depends on other rows")
    }
    input_change(name, formula, is_ratio)
  })
}

# Whether the `source` of an input may be among the columns with these `names`.
may_read <- function(names, source) {
  column <- column_name(source)
  !is.null(source) && length(names) > 0 && (anyNA(names) || is.null(column) || column %in% names)
}

refuse_effect <- function(name, formula, places, reason) {
  texts <- vapply(formula$variables[places], `[[`, "", "text")
  stop_input(
    "`", name, "` has no average effect, because `", paste(texts, collapse = ":"), "` ", reason,
    ". Make that term a column of the data, or leave `", name, "` out of `variables`."
  )
}

input_change <- function(name, formula, is_ratio) {
  x <- formula$observed[[name]]
  affected <- variables_with(formula, function(variable) name %in% variable$recipe$uses)
  to_levels <- function(levels, labels) {
    if (length(levels) < 2) refuse_effect(name, formula, affected[[1]], "has one value of it")
    contrasts <- level_contrasts(labels, is_ratio)
    settings_change(name, affected, formula, contrasts, function(setting, x) levels[setting])
  }
  if (is_discrete(x)) {
    levels <- sort(unique(x))
    return(to_levels(levels, value_labels(levels)))
  }
  rough <- rough_term(name, affected, formula)
  if (!is.null(rough)) {
    steps <- steps_of(name, affected, formula)
    if (is.null(steps)) refuse_effect(name, formula, rough$places, rough$reason)
    return(to_levels(steps$levels, steps$labels))
  }
  if (anyNA(x) || anyNA(formula$inputs[[name]])) {
    refuse_effect(name, formula, affected[[1]], "stands in for its missing values")
  }
  if (is_ratio) {
    return(settings_change(name, affected, formula, "+1", function(setting, x) {
      numbers_like(plain_numbers(x) + (setting - 1), x)
    }))
  }
  delayedAssign("step", first_step(x))
  slope <- function(rows) slope_pieces(name, affected, formula, step, rows)
  list(contrasts = "dY/dX", slope = slope)
}

value_labels <- function(values) {
  if (inherits(values, "haven_labelled")) values <- as.vector(unclass(values))
  labels <- as.character(values)
  if (anyDuplicated(labels)) sprintf("%.17g", plain_numbers(values)) else labels
}

# The `places` of the first product of variables that has no slope in `name`, and the `reason`.
rough_term <- function(name, affected, formula) {
  in_terms <- lapply(formula$terms, function(term) intersect(term$variables, affected))
  for (places in unique(c(in_terms, as.list(setdiff(affected, unlist(in_terms)))))) {
    recipes <- lapply(formula$variables[places], `[[`, "recipe")
    if (any(vapply(recipes, `[[`, NA, "is_table"))) {
      return(list(places = places, reason = "depends on other rows"))
    }
    has_none <- function(share) {
      isFALSE(or_null(has_jump(recipes, name, formula$observed, formula$reader$scope, share)))
    }
    # A jump as small as rounding error counts only if the fit can make much of it.
    is_smooth <- all(vapply(recipes, function(own) own$is_exact || !is.null(own$columns), NA)) ||
      has_none(0) || has_none(1e-7 * own_share(formula, places))
    if (!is_smooth) {
      return(list(places = places, reason = "changes in jumps"))
    }
  }
}

# The least share of a column of these variables that the model's other numbers do not explain. A
# fit magnifies that share by its inverse, as it does the little that `round(x, 8)` adds to `x`.
own_share <- function(formula, places) {
  values <- lapply(formula$variables, `[[`, "fitted")
  numbers <- which(vapply(values, is_stored_as_numbers, NA))
  if (!any(places %in% numbers)) {
    return(1)
  }
  rows <- spread_rows(NROW(values[[numbers[[1]]]]), 200 + 2 * sum(vapply(values, NCOL, 0)))
  columns <- function(k) as_columns(take_rows(values[[k]], rows))
  products <- lapply(formula$terms, function(term) {
    own <- intersect(term$variables, numbers)
    if (length(own) > 1 && !any(own %in% places)) Reduce(`*`, lapply(lapply(own, columns), rowSums))
  })
  centred <- function(parts) scale(do.call(cbind, parts), scale = FALSE)
  own <- centred(lapply(intersect(places, numbers), columns))
  others <- lapply(setdiff(numbers, places), columns)
  others <- centred(c(list(numeric(length(rows))), others, products))
  shares <- vapply(seq_len(ncol(own)), FUN.VALUE = 0, function(j) {
    rest <- qr.resid(qr(cbind(others, own[, -j]), tol = 1e-13), own[, j])
    sqrt(sum(rest^2) / sum(own[, j]^2))
  })
  min(shares, 1, na.rm = TRUE)
}

# The runs of an input's values that the model cannot tell apart, as one of their `levels` and
# their `labels`. NULL unless the model has a coefficient for each step between them.
steps_of <- function(name, affected, formula) {
  variables <- formula$variables[affected]
  values <- sort(unique(formula$observed[[name]]))
  parts <- do.call(c, lapply(variables, function(variable) parts_of_one(variable$recipe, name)))
  is_step <- Reduce(`|`, lapply(parts, function(part) {
    own <- follow_recipe(part, setNames(list(values), name), formula$reader$scope)
    codes <- matrix(match(unclass(own), unclass(own)), length(values))
    rowSums(codes[-1, , drop = FALSE] != codes[-length(values), , drop = FALSE]) > 0
  }))
  widths <- vapply(variables, function(variable) {
    own <- as_variable(variable$values)
    if (is.factor(own)) nlevels(own) - 1 else NCOL(own)
  }, 0)
  if (!any(is_step) || sum(is_step) > sum(widths)) {
    return(NULL)
  }
  first <- values[c(TRUE, is_step)]
  last <- values[c(is_step, TRUE)]
  shown <- function(x) vapply(seq_along(x), function(k) format(x[k]), "")
  labels <- value_labels(first)
  is_run <- first != last
  labels[is_run] <- sprintf("[%s, %s]", shown(first[is_run]), shown(last[is_run]))
  list(levels = first, labels = labels)
}
