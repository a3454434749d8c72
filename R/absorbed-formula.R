# Formulas such as y ~ x | person + year + a^b, in fixest's notation.

has_absorbed <- function(formula) {
  operator_of(formula[[length(formula)]]) == "|" || operator_of(formula[[2]]) == "~"
}

# The variables of each absorbed factor, by its name.
absorbed_terms <- function(part) {
  operator <- operator_of(part)
  if (operator == "(" || operator == "+") {
    terms <- do.call(c, lapply(as.list(part)[-1], absorbed_terms))
    return(terms[!duplicated(names(terms))])
  }
  variables <- crossed_variables(part)
  setNames(list(variables), paste(vapply(variables, deparse1, ""), collapse = "^"))
}

crossed_variables <- function(part) {
  operator <- operator_of(part)
  if (operator %in% c("^", ":", "(")) {
    return(do.call(c, lapply(as.list(part)[-1], crossed_variables)))
  }
  if (operator %in% c("|", "||")) refuse_group_terms()
  if (operator %in% c("[", "[[") && length(part) == 3 && is.language(part[[3]])) {
    stop_input(
      "`", deparse1(part), "` is a varying slope, which cannot be absorbed. With few levels, put ",
      "an interaction before the bar."
    )
  }
  is_variable <- !is.atomic(part) && !identical(part, quote(.))
  if (!is_variable || operator %in% c("+", "-", "*", "/", "%in%", "offset")) {
    stop_input("`", deparse1(part), "` cannot be absorbed. After the bar, write `a + b` or `a^b`.")
  }
  list(part)
}

refuse_group_terms <- function() {
  stop_input("A model cannot have both absorbed effects and group terms such as `(1 | g)`.")
}

# The `fixed` formula, the `absorbed` terms, and a `whole` formula that has all their variables.
split_at_bar <- function(formula, data) {
  sides <- formula[[3]]
  if (operator_of(formula[[2]]) == "~" || operator_of(sides[[2]]) == "|") {
    stop_input(
      "gpubase fits no instrumental variables, so a formula has one `~` and at most one bar."
    )
  }
  if (!is.null(group_terms(sides[[2]]))) refuse_group_terms()
  calls_lag <- "lag" %in% setdiff(all.names(formula), all.vars(formula))
  if (calls_lag && identical(get0("lag", environment(formula), "function"), stats::lag)) {
    stop_input("R's `lag()` would leave the values where they are. Make the lag a column first.")
  }
  absorbed <- absorbed_terms(sides[[3]])
  # The effects hold an intercept, so a factor's first level is always its reference.
  formula[[3]] <- sides[[2]]
  if (attr(as_input_error(terms(formula, allowDotAsName = TRUE), "`formula`"), "intercept") == 0) {
    formula[[3]] <- call("+", sides[[2]], 1)
  }
  c(with_factors_beside(formula, do.call(c, unname(absorbed)), data), list(absorbed = absorbed))
}

check_absorbable <- function(data, sparse, settings) {
  problem <- if (settings$method != "mle") {
    paste0("cannot be sampled with `method = \"", settings$method, "\"`. Use `(1 | g)` instead")
  } else if (is_shards(data) || length(settings$device) > 1) {
    "need all the data on one device, and not in shards"
  } else if (sparse || settings$precision == "mixed") {
    "need `sparse = FALSE` and double precision"
  } else if (!is.null(settings$start)) {
    "take `etastart` or `mustart`, but not `start`"
  }
  if (!is.null(problem)) stop_input("Absorbed effects, as in `y ~ x | g`, ", problem, ".")
}

# As formula_model(), with what is `absorbed`; see R/absorbed-levels.R.
absorbed_model <- function(formula, data, action, call, contrasts, likelihood) {
  parts <- split_at_bar(formula, data)
  frame <- model_frame(parts$whole, data, action, call)
  model <- formula_model(narrowed_frame(frame, parts$fixed, TRUE), contrasts, FALSE, likelihood)
  formula[[3]][[2]] <- if ("." %in% all.vars(formula)) parts$fixed[[3]] else formula[[3]][[2]]
  model$kept$formula <- formula
  model$absorbed <- list(
    factors = absorbed_factors(parts$absorbed, frame),
    keeps_places = !is.null(action) && identical(match.fun(action), na.exclude)
  )
  model
}

# R's own method would put the bar in brackets, and so make a group term of it.
updated_formula <- function(old, new) {
  new <- as_input_error(as.formula(new, environment(old)), "`formula.`")
  last <- length(new)
  if (operator_of(new[[2]]) == "~") {
    return(new)
  }
  bars <- lapply(list(old[[3]], new[[last]]), function(side) if (operator_of(side) == "|") side)
  if (!is.null(bars[[1]])) old[[3]] <- bars[[1]][[2]]
  if (!is.null(bars[[2]])) new[[last]] <- bars[[2]][[2]]
  formula <- update(old, new)
  before <- if (!is.null(bars[[1]])) names(absorbed_terms(bars[[1]][[3]]))
  after <- if (is.null(bars[[2]])) before else updated_terms(bars[[2]][[3]], before)
  if (length(after) > 0) {
    formula[[3]] <- call("|", formula[[3]], str2lang(paste(after, collapse = " + ")))
  }
  formula
}

updated_terms <- function(part, before) {
  if (identical(part, quote(.))) {
    return(before)
  }
  if (!operator_of(part) %in% c("+", "-") || length(part) != 3) {
    return(if (!is.numeric(part)) names(absorbed_terms(part)))
  }
  combine <- if (operator_of(part) == "+") union else setdiff
  combine(updated_terms(part[[2]], before), updated_terms(part[[3]], before))
}

#' @export
#' @rawNamespace S3method(update, gpu_glm, update.gpu_absorbed_fit)
update.gpu_absorbed_fit <- function(object, formula., ...) { # nolint: object_name_linter.
  call <- getCall(object)
  if (!missing(formula.)) call$formula <- updated_formula(formula(object), formula.)
  request <- match.call()
  request[[1]] <- quote(stats::update.default)
  request$formula. <- NULL
  request$object <- list(call = call)
  eval.parent(request)
}
