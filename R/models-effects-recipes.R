# A recipe computes one of a model's variables from the inputs of the same row alone, so that it can
# be asked what a change of that row would give. A statistic such as `mean(x)` becomes its value in
# the fit. A recipe has:
# - `expr`, in terms of the inputs that it `uses`, and the recipes of its `parts`;
# - the inputs that are `barred` from changing, since it mixes their rows as `cumsum(x)` does;
# - the names of the columns that it `reads` from a data frame (NA for any), which cannot either;
# - `is_exact` if stats::D() can differentiate it, and `is_table` if it knows only observed values;
# - `marks`, the fit's rows at which it or a part is least or greatest;
# - while it is made, its `value` for all the data, and whether that `has_rows`.

differentiable <- c(
  "+", "-", "*", "/", "^", "exp", "expm1", "log", "log1p", "log2", "log10", "sqrt", "sin", "cos"
)

# `stored` is the variable in the model frame, if it is there. Unless `expr` `is_as_written` in the
# formula, it must prove to be that variable: the `v` of `get(v)` may name another by now.
variable_recipe <- function(expr, stored, reader, is_as_written) {
  expr <- without_wrappers(expr)
  if (is_source(expr) && !is.null(stored) && is_as_written) {
    return(inputs_recipe(add_inputs(reader, expr, stored, is_coded = TRUE), reader))
  }
  recipe <- if (is.call(expr) && !is.null(stored)) stored_recipe(expr, stored, reader)
  if (is.null(recipe)) {
    recipe <- recipe_of(expr, reader)
    if (!gives_values(recipe, stored, reader) && is.call(expr)) recipe <- whole_recipe(expr, reader)
    if (!gives_values(recipe, stored, reader)) stop_changed(strtrim(deparse1(expr), 100))
    value <- reader$at_rows(recipe$value)
    if (is.character(value) && !is.name(recipe$expr)) {
      recipe$expr <- with_levels_call(recipe$expr, sort(unique(value)))
    }
  }
  recipe[names(recipe) != "value"]
}

gives_values <- function(recipe, stored, reader) {
  recipe$has_rows && (is.null(stored) || agree(
    reader$at_rows(recipe$value), stored, tolerance = rounding_of(reader$inputs[recipe$uses])
  ))
}

# poly() makes its columns in one way for a fit and in another afterwards. The two differ by the
# rounding of the `inputs`, which is a large share of their spread if they are far from zero.
rounding_of <- function(inputs) {
  shares <- vapply(Filter(is.double, inputs), FUN.VALUE = 0, function(x) {
    x <- plain_numbers(take_rows(x, c(extreme_rows(x), 1)))
    max(abs(x)) / (max(x) - min(x))
  })
  min(1e-11 + 1000 * .Machine$double.eps * max(shares[is.finite(shares)], 0), 1e-4)
}

# A spline or a factor takes longer to make again than its effect takes. That is needless if the
# sources have their fingerprints, and the `stored` values come back at the rows that are tried.
stored_recipe <- function(expr, stored, reader) {
  is_known <- !reader$has_subset && all(vapply(sources_in(expr), has_fingerprint, NA, reader))
  if (is_known && !has_own_names(expr)) {
    parts <- part_recipes(expr, reader)
    recipe <- joined_recipe(expr, parts, stored, reader)
    if (length(recipe$uses) > 0 && is_row_by_row(recipe, stored, reader)) recipe
  }
}

with_levels_call <- function(expr, levels) {
  as.call(list(with_levels_of, expr, levels))
}

without_wrappers <- function(expr) {
  while (function_name(expr) %in% c("(", "I", "offset") && length(expr) == 2) expr <- expr[[2]]
  expr
}

recipe_of <- function(expr, reader) {
  expr <- without_wrappers(expr)
  if (is_source(expr)) {
    value <- source_value(expr, reader)
    if (!is.atomic(value) || !is_by_row(value, reader)) {
      return(constant_recipe(expr, value, list()))
    }
    recipe <- inputs_recipe(add_inputs(reader, expr, reader$at_rows(value)), reader, value)
    marks <- lapply(reader$inputs[recipe$uses], extreme_rows)
    return(c(recipe, list(value = value, marks = unlist(marks, use.names = FALSE))))
  }
  if (is.call(expr) && !function_name(expr) %in% c("function", "~", "quote")) {
    return(if (has_own_names(expr)) whole_recipe(expr, reader) else call_recipe(expr, reader))
  }
  value <- eval(expr, reader$scope)
  if (is.atomic(value) && is_by_row(value, reader)) {
    return(fixed_recipe(expr, value, reader))
  }
  constant_recipe(expr, value, list())
}

is_by_row <- function(value, reader) {
  (is.atomic(value) || is.list(value)) && NROW(value) == reader$count && length(dim(value)) <= 2
}

inputs_recipe <- function(labels, reader, like = NULL) {
  names <- lapply(setNames(labels, if (NCOL(like) > 1) colnames(like)), as.name)
  is_column <- length(labels) == 1 && !is_matrix(like)
  list(
    expr = if (is_column) names[[1]] else as.call(c(cbind, names)), uses = unique(labels),
    columns = labels, has_rows = TRUE, is_exact = is_column && is_plain(reader$inputs[[labels]]),
    is_table = FALSE
  )
}

is_plain <- function(x) {
  is.numeric(x) && !is.object(x) && is.null(dim(x))
}

# An argument that does not depend on the rows stays as it is written, as in `C(f, sum)`.
constant_recipe <- function(expr, value, parts) {
  is_number <- is_plain(value) && length(value) == 1
  is_statistic <- any(vapply(parts, function(part) part$has_rows || part$is_statistic, NA))
  if (is_number) {
    expr <- as.vector(value)
  } else if (is_statistic && !is.null(value)) {
    expr <- call("quote", value)
  }
  list(
    expr = expr, value = value, has_rows = FALSE, is_statistic = is_statistic,
    is_exact = is_number, is_table = FALSE
  )
}

part_recipes <- function(expr, reader) {
  unname(lapply(as.list(expr)[evaluated_places(expr)], recipe_of, reader))
}

with_parts <- function(expr, parts) {
  replace(expr, evaluated_places(expr), parts)
}

call_recipe <- function(expr, reader, is_completed = FALSE) {
  parts <- part_recipes(expr, reader)
  expressions <- lapply(parts, `[[`, "expr")
  has_rows <- vapply(parts, `[[`, NA, "has_rows")
  values <- setNames(lapply(parts[has_rows], `[[`, "value"), sprintf(".part%d", which(has_rows)))
  on_values <- with_parts(expr, replace(expressions, has_rows, lapply(names(values), as.name)))
  value <- or_null(to_host(eval(on_values, values, reader$scope)))
  if (!is_by_row(value, reader)) {
    return(constant_recipe(expr, value, parts))
  }
  if (!any(has_rows)) {
    return(unsplit_recipe(expr, value, reader) %||% fixed_recipe(expr, value, reader))
  }
  own <- reader$at_rows(value)
  recipe <- c(joined_recipe(expr, parts, own, reader), list(value = value))
  if (recipe$is_exact || is_row_by_row(recipe, own, reader)) {
    # A part such as `data.frame(x)` has no recipe of its own.
    return((if (any(vapply(values, is.list, NA))) unsplit_recipe(expr, value, reader)) %||% recipe)
  }
  # As for predictions, scale() and poly() can be told what they found in the data.
  named <- or_null(match.call(eval(expr[[1]], reader$scope), expr)) %||% expr
  completed <- if (!is_completed) or_null(makepredictcall(value, named))
  if (!is.null(completed) && !identical(completed, named)) {
    return(call_recipe(completed, reader, is_completed = TRUE))
  }
  unsplit_recipe(expr, value, reader) %||% table_recipe(recipe, expr, own, reader) %||%
    fixed_recipe(expr, value, reader)
}

# For a call whose parts mean nothing on their own, as those of `{u <- 2 * x; u^2}` do.
whole_recipe <- function(expr, reader) {
  assigns <- any(c("<-", "=", "for") %in% all.names(expr))
  scope <- if (assigns) new.env(parent = reader$scope) else reader$scope
  value <- or_null(to_host(eval(expr, scope)))
  if (!is_by_row(value, reader)) {
    return(constant_recipe(expr, value, lapply(sources_in(expr), recipe_of, reader)))
  }
  unsplit_recipe(expr, value, reader) %||% fixed_recipe(expr, value, reader)
}

# A call may work row by row although a part has no rows, as in `approx(a, b, x)$y`. NULL if not.
unsplit_recipe <- function(expr, value, reader) {
  sources <- sources_in(expr)
  parts <- Filter(function(part) part$has_rows, lapply(sources, recipe_of, reader))
  if (length(parts) == 0 || !is.atomic(value)) {
    return(NULL)
  }
  own <- reader$at_rows(value)
  listed <- as.call(c(quote(list), sources[names(parts)]))
  recipe <- joined_recipe(listed, unname(parts), own, reader)
  recipe$expr <- with_sources(expr, lapply(parts, `[[`, "expr"))
  if (is.factor(own)) recipe$expr <- with_levels_call(recipe$expr, levels(own))
  recipe$reads <- columns_read(expr, value, reader)
  if (is_row_by_row(recipe, own, reader)) c(recipe, list(value = value))
}

with_sources <- function(expr, replacements) {
  if (is_source(expr)) {
    replacements[[deparse1(expr)]] %||% expr
  } else if (is.call(expr) && length(sources_in(expr)) > 0) {
    with_parts(expr, lapply(as.list(expr)[evaluated_places(expr)], with_sources, replacements))
  } else {
    expr
  }
}

# `value` is at the fit's rows.
joined_recipe <- function(expr, parts, value, reader) {
  gathered <- function(name) unique(unlist(lapply(parts, `[[`, name)))
  name <- function_name(expr)
  is_exact <- name %in% differentiable && (name != "log" || length(expr) == 2) &&
    is.primitive(get(name, reader$scope, mode = "function")) && all(gathered("is_exact"))
  # `tapply(x, g, mean)[g]` is `ave(x, g)`, and `c(NA, x)[i]` is a lag.
  picked <- if (name == "[" && isTRUE(parts[[1]]$is_statistic)) mixed_inputs(expr[[2]], reader)
  # `d[i, "x"]` reads `x`.
  constants <- lapply(Filter(function(part) !part$has_rows, parts), `[[`, "value")
  tables <- Filter(function(x) is.list(x) && is_by_row(x, reader), constants)
  reads <- union(gathered("reads"), unlist(lapply(tables, names)))
  expr <- with_parts(expr, lapply(parts, `[[`, "expr"))
  list(
    expr = if (is.factor(value)) with_levels_call(expr, levels(value)) else expr,
    uses = gathered("uses"), barred = union(gathered("barred"), picked), is_exact = is_exact,
    reads = reads, is_table = any(gathered("is_table")), has_rows = TRUE,
    marks = union(gathered("marks"), extreme_rows(value)),
    parts = lapply(parts, function(part) part[c("expr", "uses", "parts")])
  )
}

extreme_rows <- function(x) {
  x <- unclass(x)
  if (is_stored_as_numbers(x)) (c(which.min(x), which.max(x)) - 1) %% NROW(x) + 1
}

spread_rows <- function(count, most) {
  round(seq(1, count, length.out = min(count, most)))
}

take_rows <- function(x, rows) {
  if (is_matrix(x)) x[rows, , drop = FALSE] else x[rows]
}

# The recipe's value for some `inputs`, which all have the same length.
follow_recipe <- function(recipe, inputs, scope) {
  if (is.name(recipe$expr)) {
    return(inputs[[recipe$uses]])
  }
  inputs <- inputs[recipe$uses]
  # poly() takes a single number for its degree.
  if (NROW(inputs[[1]]) == 1) {
    return(take_rows(follow_recipe(recipe, lapply(inputs, take_rows, c(1, 1)), scope), 1))
  }
  suppressWarnings(eval(recipe$expr, inputs, scope))
}

# Whether rows keep their values in another order, among other rows, and alone.
is_row_by_row <- function(recipe, value, reader) {
  spread <- spread_rows(NROW(value), 41)
  alone <- utils::tail(c(spread[c(1, 2, length(spread))], recipe$marks), 20)
  trials <- c(list(rev(spread), c(recipe$marks, spread[c(FALSE, TRUE)])), as.list(unique(alone)))
  is.null(Find(x = trials, f = function(rows) {
    inputs <- lapply(reader$inputs[recipe$uses], take_rows, rows)
    again <- or_null(follow_recipe(recipe, inputs, reader$scope))
    !agree(again, take_rows(value, rows), typical = take_rows(value, spread))
  }))
}

is_stored_as_numbers <- function(x) {
  typeof(x) %in% c("logical", "integer", "double") && !is.factor(x)
}

# Numbers may differ in type, as those of ifelse() do, and by rounding at their `typical` size.
agree <- function(new, old, typical = take_rows(old, spread_rows(NROW(old), 41)),
                  tolerance = 1e-11) {
  if (is.factor(new) && is.factor(old)) new <- with_levels_of(new, levels(old))
  if (!is_stored_as_numbers(old) || !is_stored_as_numbers(new) || length(new) != length(old)) {
    return(has_same_values(new, old))
  }
  new <- plain_numbers(new)
  old <- plain_numbers(old)
  size <- abs(plain_numbers(typical))
  identical(new, old) || identical(is.na(new), is.na(old)) &&
    all(new == old | abs(new - old) <= tolerance * max(size[is.finite(size)], 0), na.rm = TRUE)
}

# Some functions need all the rows, as `cut(x, 3)` does, but give one result for each value of one
# input. NULL for any other.
table_recipe <- function(recipe, expr, value, reader) {
  if (length(recipe$uses) != 1 || !identical(mixed_inputs(expr, reader), recipe$uses)) {
    return(NULL)
  }
  x <- reader$inputs[[recipe$uses]]
  is_first <- !duplicated(x)
  recipe$expr <- as.call(list(
    look_up, as.name(recipe$uses), x[is_first], take_rows(value, is_first)
  ))
  if (agree(follow_recipe(recipe, reader$inputs, baseenv()), value)) {
    replace(recipe, c("is_table", "parts"), list(TRUE, list()))
  }
}

look_up <- function(x, keys, values) {
  take_rows(values, match(x, keys))
}

# The labels of the sources in `expr` that have at least so many rows.
mixed_inputs <- function(expr, reader, least = reader$count) {
  unique(unlist(use.names = FALSE, lapply(sources_in(expr), function(source) {
    value <- source_value(source, reader)
    if (is.atomic(value) && is_by_row(value, reader)) {
      add_inputs(reader, source, reader$at_rows(value))
    } else if (is.environment(value) || NROW(value) >= least) {
      deparse1(source)
    }
  })))
}

# A column that cannot be computed for a changed row is an input itself. It has an effect of its own
# only if it is made from no data, as `gl(2, 5)` is.
fixed_recipe <- function(expr, value, reader) {
  barred <- mixed_inputs(expr, reader)
  if (length(barred) == 0) barred <- mixed_inputs(expr, reader, least = 2)
  label <- if (is.call(expr)) deparse1(expr) else paste("column", length(reader$inputs) + 1)
  reader$inputs[[label]] <- reader$at_rows(value)
  reader$fixed <- c(reader$fixed, label)
  if (length(barred) > 0 || !is.call(expr) || !is.atomic(value) || is_matrix(value)) {
    reader$hidden <- c(reader$hidden, label)
  }
  is_unknown <- length(barred) == 0 && is.call(expr) && !needs_only_its_names(expr, value, reader)
  reads <- c(columns_read(expr, value, reader), if (is_unknown) NA)
  list(
    expr = as.name(label), uses = label, barred = barred, value = value, has_rows = TRUE,
    reads = reads, is_exact = is_plain(value), is_table = FALSE,
    marks = extreme_rows(reader$inputs[[label]])
  )
}

# Any column of a data frame may count, unless the expression shows which do.
columns_read <- function(expr, value, reader) {
  if (function_name(expr) == "with" && function_name(expr[[2]]) != "list") {
    return(all.vars(expr))
  }
  if (function_name(expr) == "[" && is.data.frame(value)) {
    return(names(value))
  }
  tables <- Filter(function(source) holds_columns(source, reader), sources_in(expr))
  unlist(lapply(tables, function(source) names(source_value(source, reader))), use.names = FALSE)
}

# The largest parts of a recipe that use the input `name` and no other.
parts_of_one <- function(recipe, name) {
  if (identical(recipe$uses, name)) {
    list(recipe)
  } else if (name %in% recipe$uses) {
    do.call(c, lapply(recipe$parts, parts_of_one, name)) %||%
      list(list(expr = as.name(name), uses = name))
  }
}
