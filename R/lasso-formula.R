# The rows that a formula gives to gpu_lasso().

# `reserved` are the columns of the weights, the offset and the folds, for which no dot stands.
lasso_frame <- function(formula, data, reserved) {
  refuse_specials(formula)
  if (!is.null(group_terms(formula[[3]]))) stop_input("The lasso takes no formula with a bar.")
  reserved <- setdiff(intersect(reserved, names(data)), all.vars(formula))
  if (length(reserved) > 0 && "." %in% all.vars(formula)) {
    others <- setNames(nm = setdiff(names(data), reserved))
    formula <- terms(formula, data = list2DF(as.list(others)))
  }
  frame <- with_text_as_factors(model_frame(formula, data, na.pass, quote(gpu_lasso())))
  terms <- attr(frame, "terms")
  predictors <- variables_in_terms(attr(terms, "factors"))
  if (length(predictors) == 0) stop_input("`formula` has no predictors.")
  for (k in c(1, predictors, attr(terms, "offset"))) {
    x <- .subset2(frame, k)
    name <- names(frame)[[k]]
    if (k > 1 && is.factor(x) && nlevels(x) < 2) stop_input("`", name, "` has only one level.")
    if (!anyNA(x)) next
    row <- row.names(frame)[!stats::complete.cases(x)][[1]]
    stop_input("`", name, "` is missing in row ", row, ". Drop or fill in such rows first.")
  }
  frame
}

without_ones <- function(x) {
  if (length(x$terms) == 0 || length(x$terms[[1]]) > 0) {
    return(x)
  }
  new_design(x$terms[-1], x$rows, list(x$labels[[1]], x$labels[[2]][-1]))
}

# The terms' environment may hold the data. This one has only the other things that they read.
without_rows <- function(terms, offset, data, rows) {
  home <- environment(terms)
  top <- topenv(home)
  names <- setdiff(c(all.names(attr(terms, "predvars")), all.names(offset)), names(data))
  found <- lapply(setNames(nm = names), function(name) or_null(get0(name, home)))
  is_local <- vapply(names, function(name) !identical(found[[name]], get0(name, top)), NA)
  found <- Filter(function(x) NROW(x) != rows || is.function(x), found[is_local])
  `environment<-`(terms, if (length(found) > 0) list2env(found, parent = top) else top)
}

lasso_design <- function(fit, newdata, has_offset) {
  places <- attr(fit$terms, "offset")
  if (!has_offset) {
    # Zeros stand where the formula has an offset.
    attr(fit$terms, "predvars")[places + 1] <- list(
      call("numeric", call("NROW", as.name(names(newdata)[[1]])))
    )
    attr(fit$terms, "offset") <- fit$call$offset <- NULL
  }
  offsets <- c(
    as.list(attr(fit$terms, "variables"))[attr(fit$terms, "offset") + 1], fit$call$offset
  )
  if (!all(vapply(offsets, follows_newdata, NA, fit, newdata))) {
    stop_input("`newdata` does not give the fit's offset, so give `newoffset`.")
  }
  as_input_error(
    new_formula_design(fit, newdata, NULL, na.pass, NULL), "`newdata` does not fit the model"
  )
}
