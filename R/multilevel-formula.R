# Group terms in lme4's notation. A group is a list of its `name`, the `factors` whose interaction
# makes its `levels`, and what makes the `columns` that vary by level. For some rows it also has
# their level's `codes`, and those columns as `z`.

most_group_columns <- 32

operator_of <- function(part) {
  if (is.call(part)) deparse1(part[[1]]) else ""
}

# The bars that are terms themselves, and not inside a function's call.
group_terms <- function(part) {
  if (operator_of(part) %in% c("|", "||")) {
    return(list(part))
  }
  if (operator_of(part) %in% c("+", "-", "*", "/", ":", "^", "%in%", "(")) {
    do.call(c, lapply(as.list(part)[-1], group_terms))
  }
}

# NULL if nothing is left.
without_bars <- function(part) {
  operator <- operator_of(part)
  if (is.null(group_terms(part))) {
    return(part)
  }
  if (operator %in% c("|", "||", "(")) {
    return(if (operator == "(") without_bars(part[[2]]))
  }
  is_sum <- length(part) == 3 &&
    (operator == "+" || operator == "-" && is.null(group_terms(part[[3]])))
  if (!is_sum) stop_input("A group term can only be added, not used as in `", deparse1(part), "`.")
  sides <- Filter(Negate(is.null), lapply(as.list(part)[-1], without_bars))
  if (length(sides) == 2 || operator == "-") as.call(c(part[[1]], sides)) else sides[1][[1]]
}

# The sets of factors that `a`, `a:b` or `a/b` stands for, with lme4's order in each.
nested_factors <- function(part) {
  operator <- operator_of(part)
  if (operator %in% c("+", "-", "*", "|", "||") || is.atomic(part)) {
    stop_input("`", deparse1(part), "` is no grouping factor. Write `a`, `a:b` or `a/b`.")
  }
  if (!operator %in% c("(", ":", "/")) {
    return(list(list(part)))
  }
  sides <- lapply(as.list(part)[-1], nested_factors)
  switch(operator,
    "(" = sides[[1]],
    ":" = list(c(sides[[1]][[1]], sides[[2]][[1]])),
    "/" = c(lapply(sides[[2]], c, sides[[1]][[1]]), sides[[1]])
  )
}

# A list of `slopes`, which is a formula, and `factors` for each group that the bars stand for.
expand_bars <- function(bars, env) {
  do.call(c, lapply(bars, function(bar) {
    slopes <- list(bar[[2]])
    if (operator_of(bar) == "||") {
      terms <- terms(eval(call("~", bar[[2]])))
      own <- lapply(attr(terms, "term.labels"), function(label) call("+", 0, str2lang(label)))
      slopes <- c(if (attr(terms, "intercept") > 0) list(1), own)
    }
    do.call(c, lapply(slopes, function(right) {
      lapply(nested_factors(bar[[3]]), function(factors) {
        list(
          name = paste(vapply(factors, deparse1, ""), collapse = ":"), factors = factors,
          slopes = eval(call("~", right), env)
        )
      })
    }))
  }))
}

# The `fixed` formula, the `groups`, and a `whole` formula that has all their variables.
split_formula <- function(formula, data) {
  groups <- expand_bars(group_terms(formula[[3]]), environment(formula))
  factors <- do.call(c, lapply(groups, `[[`, "factors"))
  fixed <- formula
  fixed[[3]] <- without_bars(formula[[3]]) %||% 1
  if (is.data.frame(data)) {
    others <- setdiff(names(data), unlist(lapply(factors, all.vars)))
    fixed <- formula(terms(fixed, data = as.data.frame(data)[0, others, drop = FALSE]))
  }
  whole <- fixed
  for (part in c(factors, lapply(groups, function(group) call("(", group$slopes[[2]])))) {
    whole[[3]] <- call("+", whole[[3]], part)
  }
  list(fixed = fixed, groups = groups, whole = whole)
}

variable_names <- function(terms) {
  vapply(as.list(attr(terms, "variables"))[-1], deparse1, "")
}

# The model frame of `formula`, from one that has more variables.
narrowed_frame <- function(frame, formula, keeps_extras) {
  whole <- attr(frame, "terms")
  terms <- terms(formula)
  at <- match(variable_names(terms), variable_names(whole))
  kept <- c(at, if (keeps_extras) setdiff(seq_along(frame), seq_along(variable_names(whole))))
  attr(terms, "predvars") <- attr(whole, "predvars")[c(1, at + 1)]
  attr(terms, "dataClasses") <- attr(whole, "dataClasses")[kept] # nolint: object_name_linter.
  structure(frame[kept], terms = terms, na.action = attr(frame, "na.action"))
}

read_group <- function(group, frame) {
  at <- match(vapply(group$factors, deparse1, ""), variable_names(attr(frame, "terms")))
  factors <- lapply(frame[at], function(x) {
    if (NCOL(x) != 1) stop_input("The grouping factor `", group$name, "` must be one column.")
    values <- as.vector(unclass(x))
    if (is.factor(x)) x else with_levels_of(values, sort(unique(values)))
  })
  if (any(vapply(factors, anyNA, NA))) stop_input("`", group$name, "` has missing values.")
  # Ranking after each factor keeps the numbers small.
  codes <- Reduce(init = 0, x = factors, f = function(earlier, x) {
    key <- as.double(earlier) * nlevels(x) + as.integer(x)
    match(key, sort(unique(key)))
  })
  first <- match(seq_len(max(codes)), codes)
  own <- with_text_as_factors(narrowed_frame(frame, group$slopes, FALSE), FALSE)
  subject <- paste0("The term for `", group$name, "`")
  z <- as_input_error(model.matrix(attr(own, "terms"), own), subject)
  if (!ncol(z) %in% seq_len(most_group_columns) || !all(is.finite(z))) {
    stop_input(subject, " must have 1 to ", most_group_columns, " finite columns.")
  }
  list(
    name = group$name, factors = group$factors, terms = attr(own, "terms"),
    levels = level_labels(lapply(factors, `[`, first)), columns = colnames(z),
    xlevels = .getXlevels(attr(own, "terms"), own), contrasts = attr(z, "contrasts"),
    codes = codes, z = matrix(z, nrow(z))
  )
}

# A number has one label, whether it is an integer or a double.
level_labels <- function(factors) {
  labels <- lapply(unname(factors), function(x) {
    values <- if (is.factor(x)) levels(x)[x] else as.vector(unclass(x))
    if (is.numeric(values)) sprintf("%.15g", as.double(values)) else values
  })
  do.call(paste, c(labels, sep = ":"))
}

# As formula_model(), with the `groups`.
multilevel_model <- function(formula, data, action, call, contrasts, likelihood) {
  parts <- split_formula(formula, data)
  frame <- model_frame(parts$whole, data, action, call)
  model <- formula_model(narrowed_frame(frame, parts$fixed, TRUE), contrasts, FALSE, likelihood)
  model$kept$formula <- formula
  model$groups <- lapply(parts$groups, read_group, frame)
  model
}

check_multilevel <- function(formula, data, sparse, settings) {
  term <- paste0("Group terms such as `(", deparse1(group_terms(formula[[3]])[[1]]), ")`")
  if (settings$method == "mle") {
    stop_input(term, " need `method = \"bayes\"`. For a logical or, write `I(a | b)`.")
  }
  if (is_shards(data) || length(settings$device) > 1 || sparse) {
    stop_input(term, " need all the data on one device, and `sparse = FALSE`.")
  }
}

# The groups that `re.form` keeps: all for NULL, and none for NA or ~0.
chosen_groups <- function(groups, re_form) {
  if (is.null(re_form)) {
    return(groups)
  }
  if (!inherits(re_form, "formula") && !identical(re_form, NA)) {
    stop_must_be("re.form", "NULL, NA or a formula of the fit's group terms", re_form)
  }
  key <- function(name, slopes) {
    terms <- terms(slopes)
    paste(name, attr(terms, "intercept"), toString(attr(terms, "term.labels")))
  }
  bars <- if (!identical(re_form, NA)) group_terms(re_form[[length(re_form)]])
  at <- match(
    vapply(expand_bars(bars, baseenv()), function(group) key(group$name, group$slopes), ""),
    vapply(groups, function(group) key(group$name, group$terms), "")
  )
  if (anyNA(at)) stop_input("`re.form` has a group term that the fit does not have.")
  groups[unique(at)]
}

# The group at the rows of `newdata`. Codes beyond its levels are for `new_levels`.
group_in <- function(group, newdata, env) {
  if (!all(unlist(lapply(group$factors, all.vars)) %in% names(newdata))) {
    stop_input("`newdata` lacks `", group$name, "`. To leave group terms out, give `re.form = NA`.")
  }
  factors <- lapply(group$factors, eval, newdata, env)
  labels <- replace(level_labels(factors), Reduce(`|`, lapply(factors, is.na)), NA)
  group$new_levels <- setdiff(labels, c(group$levels, NA))
  group$codes <- match(labels, c(group$levels, group$new_levels))
  group$z <- group_columns(group, newdata)
  group
}
