# The levels of absorbed effects. A factor has its `name` and `variables`, the `count` of its
# levels, the rows' `codes`, and the variables' values at each level as `columns`. A table of
# effects has the factors in the core's order, and a level's row there is `first` plus its code.

# Levels are many, so their labels are made only when they are needed.
absorbed_codes <- function(x, name) {
  is_plain <- is.null(attributes(x)) &&
    (is.integer(x) || is.character(x) || is.double(x) && !anyNA(x))
  ranked <- if (is_plain) cpp_rank_whole_numbers(x)
  if (!is.null(ranked)) {
    return(ranked)
  }
  is_exact <- is_plain && (!is.double(x) || all(x == floor(x)))
  list(codes = if (is.factor(x)) {
    ranked_values(as.integer(x))$codes
  } else if (is_exact) {
    match(x, unique(x), incomparables = NA)
  } else {
    read_values(x, name)$codes
  })
}

absorbed_factors <- function(terms, frame) {
  names <- variable_names(attr(frame, "terms"))
  factors <- Map(terms, names(terms), f = function(variables, name) {
    columns <- unname(.subset(frame, match(vapply(variables, deparse1, ""), names)))
    coded <- Map(absorbed_codes, columns, factor_names(variables))
    codes <- combined_codes(lapply(coded, `[[`, "codes"))
    if (cpp_has_nan(codes)) stop_input("`", name, "` must have no missing values.")
    distinct <- if (length(coded) == 1) coded[[1]]$distinct
    columns <- if (is.null(distinct)) {
      lapply(columns, `[`, rows_of_levels(codes))
    } else {
      list(distinct)
    }
    list(
      name = name, variables = variables, count = length(columns[[1]]), codes = codes,
      columns = columns
    )
  })
  first <- 1
  for (k in core_order(factors)) {
    factors[[k]]$first <- first
    first <- first + factors[[k]]$count + 1
  }
  factors
}

core_order <- function(factors) {
  order(-vapply(factors, `[[`, 0, "count"))
}

core_factors <- function(absorbed) {
  absorbed$factors[core_order(absorbed$factors)]
}

level_places <- function(factor) {
  factor$first + seq_len(factor$count)
}

# The responses at or beyond which a level's effect is infinite.
response_ends <- function(likelihood) {
  is_infinite_at <- function(mean) {
    isTRUE(is.infinite(or_null(suppressWarnings(likelihood$family$linkfun(mean)))))
  }
  has_sign <- !isTRUE(is.finite(or_null(suppressWarnings(likelihood$family$linkfun(-1))))) ||
    !distribution_of(likelihood)$is_location
  c(if (has_sign && is_infinite_at(0)) 0 else -Inf, if (is_infinite_at(1)) 1 else Inf)
}

# The model with the rows that are `dropped`, which have the weight 0, and with which levels
# `are_used`, the `rank` of the effects, and the `redundancy` of src/models/absorbed/redundancy.h.
with_informative_rows <- function(model) {
  absorbed <- model$absorbed
  factors <- core_factors(absorbed)
  ends <- response_ends(model$likelihood)
  found <- cpp_uninformative_rows(
    factors, prior_weights(model), if (any(is.finite(ends))) row_element(model, NULL, "y"),
    ends[[1]], ends[[2]]
  )
  absorbed$dropped <- sort(c(idle_rows(model), found$singletons + 1L, found$at_ends + 1L))
  absorbed$reasons <- lengths(found[c("singletons", "at_ends")])
  model <- with_absorbed(model, absorbed)
  if (length(absorbed$dropped) == model$rows) {
    stop_input("No row is left to fit. ", describe_dropped(absorbed$reasons))
  }
  absorbed$are_used <- found$are_used
  rest <- sum(vapply(factors[-1], function(factor) sum(found$are_used[level_places(factor)]), 0))
  redundancy <- cpp_redundancy(factors, prior_weights(model), rest)
  absorbed$rank <- sum(absorbed$are_used) - redundancy$count
  absorbed$redundancy <- redundancy
  replace(model, "absorbed", list(absorbed))
}

prior_weights <- function(model) {
  if (!is.null(model$weights)) row_element(model, NULL, "prior.weights")
}

with_absorbed <- function(model, absorbed) {
  if (length(absorbed$dropped) > 0) {
    weights <- prior_weights(model) %||% rep(1, model$rows)
    weights[absorbed$dropped] <- 0
    model$weights <- weights
  }
  replace(model, "absorbed", list(absorbed))
}

# NULL if none were.
describe_dropped <- function(reasons) {
  rows <- function(count) paste(whole_number(count), ngettext(count, "row", "rows"))
  parts <- c(
    paste(rows(reasons[["singletons"]]), "alone in a level (singletons)"),
    paste(rows(reasons[["at_ends"]]), "in levels whose effect would be infinite")
  )[reasons > 0]
  if (length(parts) > 0) paste0("Dropped ", paste(parts, collapse = ", and "), ".")
}

used_level_counts <- function(absorbed) {
  vapply(absorbed$factors, function(factor) sum(absorbed$are_used[level_places(factor)]), 0)
}

# As read_levels(), with the `codes` of the factor's own levels among those.
labelled_levels <- function(factor) {
  c(read_levels(factor$columns, factor$variables), list(factors = factor$variables))
}

# What is `absorbed`, at the rows of `newdata`. Rows whose effects the fit does not determine are
# `unknown`, and have the idle level 0.
absorbed_in <- function(absorbed, newdata, env) {
  absorbed$factors <- lapply(absorbed$factors, function(factor) {
    for (variable in factor$variables) {
      if (!all(all.vars(variable) %in% names(newdata))) {
        stop_input("`newdata` lacks `", strtrim(deparse1(variable), 60), "`.")
      }
    }
    levels <- labelled_levels(factor)
    codes <- level_codes(levels, lapply(factor$variables, eval, newdata, env))
    replace(factor, "codes", list(match(codes, levels$codes, 0L)))
  })
  total_of <- function(table) {
    Reduce(`+`, lapply(absorbed$factors, function(factor) table[factor$first + factor$codes]))
  }
  is_unknown <- total_of(!absorbed$are_used) > 0
  redundancy <- absorbed$redundancy
  if (length(redundancy$witness) > 0) {
    is_unknown <- is_unknown | total_of(redundancy$witness) %% redundancy$modulus != 0
  }
  absorbed$unknown <- which(is_unknown)
  absorbed
}

# The `model` of the `kept` rows of `newdata`, with their levels if the fit has absorbed any.
with_new_levels <- function(model, fit, newdata, kept) {
  absorbed <- origin_of(fit)$absorbed
  if (!is.null(absorbed)) {
    model$absorbed <- absorbed_in(absorbed, newdata[kept, , drop = FALSE], environment(fit$terms))
  }
  for (row in kept[model$absorbed$unknown]) {
    stop_input(
      "The fit has no absorbed effect for row ", whole_number(row), " of `newdata`. One of its ",
      "levels is new or was dropped, or they are from different parts of the design."
    )
  }
  model
}
