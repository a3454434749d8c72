# Group terms in lme4's notation. A group is a list of its `name`, the `factors` whose interaction
# makes its `levels`, and what makes the `columns` that vary by level, with correlations among them.
# For some rows it also has their level's `codes`, and those columns as `z`.

most_group_columns <- 32

operator_of <- function(part) {
  if (is.call(part)) deparse1(part[[1]]) else ""
}

# The bars that are terms themselves, and not inside a function's call. lme4's `diag(x | g)` would
# otherwise be a call of base R's function.
group_terms <- function(part) {
  if (operator_of(part) %in% c("|", "||")) {
    return(list(part))
  }
  if (operator_of(part) %in% c("+", "-", "*", "/", ":", "^", "%in%", "(", "diag")) {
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
  refuse <- function() {
    stop_input("`", deparse1(part), "` is no grouping factor. Write `a`, `a:b` or `a/b`.")
  }
  if (operator %in% c("+", "-", "*", "^", "%in%", "|", "||") || is.atomic(part)) refuse()
  if (!operator %in% c("(", ":", "/")) {
    return(list(list(part)))
  }
  sides <- lapply(as.list(part)[-1], nested_factors)
  switch(operator,
    "(" = sides[[1]],
    ":" = if (all(lengths(sides) == 1)) list(c(sides[[1]][[1]], sides[[2]][[1]])) else refuse(),
    "/" = c(lapply(sides[[2]], c, sides[[1]][[1]]), sides[[1]])
  )
}

# What `re.form` knows a group, or a part of expand_bars(), by.
term_key <- function(group) {
  labels <- c(if (attr(group$terms, "intercept") > 0) "1" else "0", labels(group$terms))
  only <- group[["only"]]
  if (!is.null(only)) labels <- if (only == 0) "1" else c("0", labels[[only + 1]])
  paste(group$name, toString(labels))
}

# The `name`, `factors` and the slopes' `terms` of each part that the bars stand for. A double bar
# has a part for each of those terms, whose number it has as `only`.
expand_bars <- function(bars, env) {
  do.call(c, lapply(bars, function(bar) {
    subject <- paste0("`", deparse1(bar), "`")
    terms <- as_input_error(terms(eval(call("~", bar[[2]]), env)), subject)
    numbers <- c(if (attr(terms, "intercept") > 0) 0, seq_along(labels(terms)))
    if (length(numbers) == 0 || !is.null(attr(terms, "offset"))) {
      stop_input(subject, " must have an intercept or a slope, and no offset.")
    }
    do.call(c, lapply(if (operator_of(bar) == "||") numbers else list(NULL), function(only) {
      lapply(nested_factors(bar[[3]]), function(factors) {
        name <- paste(vapply(factors, deparse1, ""), collapse = ":")
        list(name = name, factors = factors, terms = terms, only = only)
      })
    }))
  }))
}

# The `fixed` formula, the `groups`, and a `whole` formula that has all their variables.
split_formula <- function(formula, data) {
  groups <- expand_bars(group_terms(formula[[3]]), environment(formula))
  factors <- do.call(c, lapply(groups, `[[`, "factors"))
  formula[[3]] <- without_bars(formula[[3]]) %||% 1
  slopes <- lapply(groups, function(group) call("(", group$terms[[2]]))
  c(with_factors_beside(formula, factors, data, slopes), list(groups = groups))
}

# The `fixed` formula, whose dot leaves out the `factors`, and a `whole` one with those and `more`.
with_factors_beside <- function(fixed, factors, data, more = NULL) {
  if (is.data.frame(data)) {
    others <- setdiff(names(data), unlist(lapply(factors, all.vars)))
    fixed <- formula(terms(fixed, data = as.data.frame(data)[0, others, drop = FALSE]))
  }
  whole <- fixed
  for (part in c(factors, more)) whole[[3]] <- call("+", whole[[3]], part)
  list(fixed = fixed, whole = whole)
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
  # structure() would write out the row names.
  `attr<-`(`attr<-`(frame[kept], "terms", terms), "na.action", attr(frame, "na.action"))
}

# The groups of one of expand_bars(). After a double bar, each column is a group of its own.
read_groups <- function(part, frame) {
  at <- match(vapply(part$factors, deparse1, ""), variable_names(attr(frame, "terms")))
  levels <- read_levels(frame[at], part$factors)
  own <- with_text_as_factors(narrowed_frame(frame, part$terms, FALSE), FALSE)
  terms <- attr(own, "terms")
  subject <- paste0("The term for `", part$name, "`")
  design <- as_input_error(dense_design(terms, own, NULL), subject)
  kept <- which(is.null(part$only) | attr(design, "assign") %in% part$only)
  widest <- if (is.null(part$only)) ncol(design) else max(table(attr(design, "assign")))
  z <- if (widest <= most_group_columns) unname(host_matrix(design)[, kept, drop = FALSE])
  if (is.null(z) || !all(is.finite(z))) {
    stop_input(subject, " must have 1 to ", most_group_columns, " finite columns.")
  }
  lapply(if (is.null(part$only)) list(seq_along(kept)) else seq_along(kept), function(columns) {
    c(part[c("name", "factors", "only")], levels, list(
      terms = terms, xlevels = .getXlevels(terms, own), contrasts = attr(design, "contrasts"),
      kept = kept[columns], columns = colnames(design)[kept[columns]],
      z = z[, columns, drop = FALSE]
    ))
  })
}

# As formula_model(), with the `groups`.
multilevel_model <- function(formula, data, action, call, contrasts, likelihood) {
  parts <- split_formula(formula, data)
  frame <- model_frame(parts$whole, data, action, call)
  model <- formula_model(narrowed_frame(frame, parts$fixed, TRUE), contrasts, FALSE, likelihood)
  model$kept$formula <- formula
  model$groups <- do.call(c, lapply(parts$groups, read_groups, frame))
  model
}

check_multilevel <- function(formula, data, sparse, settings) {
  term <- paste0("Group terms such as `(", deparse1(group_terms(formula[[3]])[[1]]), ")`")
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
  bars <- if (!identical(re_form, NA)) group_terms(re_form[[length(re_form)]])
  wanted <- vapply(expand_bars(bars, baseenv()), term_key, "")
  terms <- vapply(groups, term_key, "")
  if (!all(wanted %in% terms)) stop_input("`re.form` has a group term that the fit does not have.")
  groups[terms %in% wanted]
}
