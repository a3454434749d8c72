# What changing a variable does to the model matrix, in the pieces of R/models-effects.R. A change
# has its `contrasts`, and either the `derivative`, or the number of `levels` with a function
# `at_level()` and the `columns` that it replaces.

variable_changes <- function(fit, model, variables) {
  makers <- if (is.null(fit$terms)) column_changes(fit, model) else formula_changes(fit, model)
  variables <- variables %||% names(makers)
  if (length(makers) == 0) stop_input("The model has no variables.")
  if (!is.character(variables) || length(variables) == 0 || !all(variables %in% names(makers))) {
    stop_input("`variables` must name some of ", name_list(names(makers)), ".")
  }
  lapply(makers[unique(variables)], function(make) make())
}

is_zero_or_one <- function(x) {
  is_binary <- function(x) all(x == 0 | x == 1)
  is_binary(utils::head(x, 100)) && is_binary(x) && any(x == 0) && any(x == 1)
}

level_change <- function(levels, columns, at_level) {
  list(
    contrasts = paste(levels[-1], "-", levels[[1]]), levels = length(levels), columns = columns,
    at_level = at_level
  )
}

column_changes <- function(fit, model) {
  names <- names(fit$coefficients)
  x <- if (is_gpu_sparse(model$x)) as_host_sparse(model$x) else model$x
  lapply(setNames(seq_along(names), names)[seq_along(names) != fit$intercept], function(j) {
    function() {
      if (is_zero_or_one(if (is_matrix(x)) x[, j - fit$added_intercept] else x)) {
        level_change(0:1, j, function(level) list(list(columns = j, row = level - 1)))
      } else {
        list(contrasts = "dY/dX", derivative = list(list(columns = j, row = 1)))
      }
    }
  })
}

formula_changes <- function(fit, model) {
  layout <- design_layout(fit$terms, model$frame, fit$contrasts, isTRUE(fit$sparse))
  expressions <- as.list(attr(fit$terms, "predvars"))[-1]
  used <- sort(unique(unlist(lapply(layout$terms, `[[`, "variables"))))
  slopes <- unlist(lapply(model$groups, function(group) all.vars(group$terms)))
  needed <- unlist(lapply(expressions[c(used, attr(fit$terms, "offset"))], all.vars))
  inputs <- input_columns(fit, model$frame, expressions, c(needed, slopes))
  context <- c(layout, list(
    expressions = expressions, inputs = inputs, envir = environment(fit$terms), rows = model$rows,
    offsets = attr(fit$terms, "offset"), is_sparse = isTRUE(fit$sparse), groups = model$groups
  ))
  names <- intersect(c(unlist(lapply(expressions[used], all.vars)), slopes), names(inputs))
  sapply(names, simplify = FALSE, function(name) {
    function() {
      uses <- vapply(expressions, function(expr) name %in% all.vars(expr), NA)
      formula_change(name, intersect(which(uses), c(used, context$offsets)), context)
    }
  })
}

# The data that the variables are computed from. A single value, such as a degree, is no variable.
input_columns <- function(fit, frame, expressions, needed) {
  is_name <- vapply(expressions, is.name, NA)
  inputs <- setNames(as.list(frame)[which(is_name)], vapply(expressions[is_name], as.character, ""))
  envir <- environment(fit$terms)
  data <- fit[["data"]] %||% eval(fit$call$data, envir) %||% envir
  is_column <- function(name) {
    value <- or_null(eval(as.name(name), data, envir))
    is.atomic(value) && is.null(dim(value)) && length(value) >= nrow(frame)
  }
  others <- Filter(is_column, setdiff(needed, names(inputs)))
  if (length(others) > 0) {
    inputs[others] <- columns_at_rows(fit, reformulate(paste0("`", others, "`"), env = envir))
  }
  Filter(function(x) is.null(dim(x)), inputs)
}

# `affected` are the positions of the variables that use `name`.
formula_change <- function(name, affected, context) {
  x <- context$inputs[[name]]
  makes_factor <- function(expr) {
    is.call(expr) && deparse1(expr[[1]]) %in% c("factor", "as.factor", "ordered")
  }
  is_discrete <- is.factor(x) ||
    is.character(x) ||
    is.logical(x) ||
    is_zero_or_one(unclass(x)) ||
    any(vapply(
      c(context$expressions[affected], group_expressions(name, context)), makes_factor, NA
    ))
  if (!is_discrete) {
    return(list(contrasts = "dY/dX", derivative = derivative_pieces(name, affected, context)))
  }
  levels <- if (is.factor(x)) {
    factor(levels(x), levels(x), ordered = is.ordered(x))
  } else {
    sort(unique(x))
  }
  terms <- Filter(function(term) any(term$variables %in% affected), context$terms)
  columns <- which(context$assign %in% vapply(terms, `[[`, 0L, "number"))
  level_change(as.character(levels), columns, function(level) {
    values <- lapply(affected, variable_with, name, levels[level], context)
    names(values) <- affected
    offsets <- lapply(intersect(affected, context$offsets), function(k) {
      offset_piece(values[[as.character(k)]] - context$variables[[k]], context)
    })
    groups <- group_pieces(name, context, function(z_at) z_at(levels[level]) - z_at(x))
    c(lapply(terms, term_piece, values, context), offsets, groups)
  })
}

# Variable `k` where `name` has the values `x`. It has one row if that stands for all.
variable_with <- function(k, name, x, context) {
  expr <- context$expressions[[k]]
  is_alone <- identical(intersect(all.vars(expr), names(context$inputs)), name)
  inputs <- replace(context$inputs, name, list(if (is_alone) x else rep_len(x, context$rows)))
  as_input_error(eval(expr, inputs, context$envir), paste0("`", deparse1(expr), "`"))
}

# The variables of group terms that use `name`.
group_expressions <- function(name, context) {
  variables <- lapply(context$groups, function(group) as.list(attr(group$terms, "variables"))[-1])
  Filter(function(expr) name %in% all.vars(expr), do.call(c, variables))
}

# A piece for each group whose columns use `name`. `change` gets those as a function of its values.
group_pieces <- function(name, context, change) {
  uses <- vapply(context$groups, function(group) name %in% all.vars(group$terms), NA)
  lapply(which(uses), function(k) {
    list(group = k, z = change(function(x) {
      inputs <- replace(context$inputs, name, list(rep(x, length.out = context$rows)))
      group_columns(context$groups[[k]], inputs)
    }))
  })
}

# Its step keeps the sign of `x`.
central_difference <- function(f, x) {
  size <- abs(as.double(x))
  span <- max(diff(range(as.double(x))), 1e-3 * max(size), .Machine$double.xmin)
  step <- 1e-5 * ifelse(size > 0, pmin(size, span), span)
  at <- function(sign) unclass(suppressWarnings(f(x + sign * step)))
  (at(1) - at(-1)) / (2 * step)
}

# By the product rule.
derivative_pieces <- function(name, affected, context) {
  x <- context$inputs[[name]]
  affected <- Filter(function(k) !is.factor(context$variables[[k]]), affected)
  groups <- group_pieces(name, context, function(z_at) central_difference(z_at, x))
  Reduce(c, init = groups, lapply(affected, function(k) {
    derivative <- 1
    if (!is.name(context$expressions[[k]])) {
      derivative <- central_difference(function(x) variable_with(k, name, x, context), x)
    }
    terms <- Filter(function(term) k %in% term$variables, context$terms)
    c(
      lapply(terms, term_piece, setNames(list(derivative), k), context),
      if (k %in% context$offsets) list(offset_piece(derivative, context))
    )
  }))
}

offset_piece <- function(values, context) {
  list(
    x = new_design(list(list(number_part(as.double(values)))), context$rows, list(NULL, "offset"))
  )
}

# The term with other `values` for some of its variables, which are named by their positions.
term_piece <- function(term, values, context) {
  parts <- unname(Map(term$variables, term$names, term$codes, f = function(k, name, code) {
    old <- context$variables[[k]]
    new <- values[[as.character(k)]] %||% old
    is_constant <- NROW(new) == 1
    if (is.factor(old) && !identical(new, old)) {
      new <- structure(
        match(as.character(new), levels(old)), levels = levels(old),
        contrasts = attr(old, "contrasts"), class = "factor"
      )
    }
    if (!is_constant) {
      return(design_part(new, name, code))
    }
    row <- if (is.factor(old)) {
      factor_coding(old, code, context$is_sparse)[as.integer(new), ]
    } else {
      new
    }
    number_part(rbind(as.double(row)), is_constant = TRUE)
  }))
  columns <- which(context$assign == term$number)
  if (all(vapply(parts, `[[`, NA, "is_constant"))) {
    return(list(columns = columns, row = as.vector(Reduce(outer, lapply(parts, `[[`, "values")))))
  }
  list(
    columns = columns,
    x = new_design(list(parts), context$rows, list(NULL, character(length(columns))))
  )
}
