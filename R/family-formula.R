# The formulas of a family's parts share one model frame and one design, which has an intercept and
# each distinct term once. An offset in a further formula is a column whose coefficient is 1.

# nolint start: object_name_linter.
#' @export
fit_formula.gpu_family <- function(formula, likelihood, data, action, contrasts, sparse, holds,
                                   settings, call) {
  # nolint end
  if (is_shards(data)) refuse_shards_for(likelihood$family)
  check_without_groups(settings)
  family <- likelihood$family
  for (each in c(formula, family$formulas)) refuse_bars(each, family)
  refuse_specials(formula, kind_of(family)$specials)
  for (each in family$formulas) refuse_specials(each)
  main <- as_input_error(terms(formula, data = if (is.list(data)) data), "`formula`")
  specials <- vapply(term_variables(main), special_name, "", environment(formula))
  further <- lapply(family$formulas, function(own) {
    if ("." %in% all.names(own)) own <- update(formula(main), own)[-2]
    as_input_error(terms(own), "A formula of the family")
  })
  cluster <- cluster_variable(main, specials)
  frame <- model_frame(joint_formula(main, specials, further, cluster), data, action, call, TRUE)
  if (!is.null(cluster)) {
    cluster <- frame[[length(term_variables(attr(frame, "terms")))]]
    frame <- without_last_variable(frame)
  }
  joint <- joint_terms(frame, main, specials, further, kind_of(family))
  attr(frame, "terms") <- joint$terms
  model <- formula_model(frame, contrasts, sparse, likelihood)
  # The fit has said which categories are empty.
  if (is.factor(frame[[1]])) model$frame[[1]] <- model$kept$model[[1]] <- droplevels(frame[[1]])
  model$kept[c("data", "formula", "main_terms")] <- list(
    data %||% environment(formula), formula(main), main
  )
  model$cluster <- cluster
  model$formulas <- lapply(joint$numbers, function(own) {
    lapply(own, function(numbers) unlist(lapply(numbers, \(k) which(attr(model$x, "assign") == k))))
  })
  for (name in names(further)) {
    model$formulas[[name]]$follows_main <- "." %in% all.names(family$formulas[[name]])
  }
  model$strata <- joint$strata
  model <- with_first_guess(model, .subset2(frame, "(etastart)"), .subset2(frame, "(mustart)"))
  with_held(fit_model(model, settings, call), holds)
}

refuse_bars <- function(formula, family) {
  terms <- formula[[length(formula)]]
  if (function_name(terms) == "|") {
    stop_input(
      "A formula for `gpu_family()` cannot have a bar, and absorbs no effects. ",
      "A further parameter ",
      "has a formula of its own, as in `gpu_family(\"hurdle_poisson\", zero = ~ age)`."
    )
  }
  if (any(c("|", "||") %in% all.names(terms)) && !is.null(group_terms(terms))) {
    stop_input("The family \"", family$family, "\" of `gpu_family()` cannot have group terms.")
  }
}

term_variables <- function(terms) {
  as.list(attr(terms, "variables"))[-1]
}

# With the offsets as ordinary variables.
further_variables <- function(terms) {
  variables <- term_variables(terms)
  offsets <- attr(terms, "offset")
  replace(variables, offsets, lapply(variables[offsets], function(code) call("I", code[[2]])))
}

# A cluster comes last. It is in the frame only so that its missing values count.
joint_formula <- function(main, specials, further, cluster) {
  variables <- c(
    term_variables(main)[-1][specials[-1] != "cluster"],
    unlist(lapply(further, further_variables), use.names = FALSE), cluster
  )
  sum <- Reduce(function(a, b) call("+", a, b), variables, 1)
  eval(call("~", main[[2]], sum), environment(main))
}

without_last_variable <- function(frame) {
  terms <- attr(frame, "terms")
  last <- length(term_variables(terms))
  terms[[3]] <- terms[[3]][[2]]
  for (name in c("variables", "predvars")) attr(terms, name)[[last + 1]] <- NULL
  frame[[last]] <- NULL
  `attr<-`(frame, "terms", terms)
}

cluster_variable <- function(main, specials) {
  clusters <- term_variables(main)[specials == "cluster"]
  if (length(clusters) == 0) {
    return(NULL)
  }
  codes <- attr(main, "factors")
  is_alone <- all(
    attr(main, "order")[colSums(codes[specials == "cluster", , drop = FALSE]) > 0] == 1
  )
  if (length(clusters) > 1 || !is_alone || length(clusters[[1]]) != 2) {
    stop_input("A formula can have one `cluster()` of one variable, and not in an interaction.")
  }
  call("identity", clusters[[1]][[2]])
}

# The frame's `terms` with those of all the formulas. For each formula, `numbers` has the terms of
# its `columns` and of its `offsets`, where 0 is the intercept. `strata` are places in the frame.
joint_terms <- function(frame, main, specials, further, kind) {
  terms <- attr(frame, "terms")
  names <- vapply(term_variables(terms), deparse1, "")
  is_factor <- vapply(frame[seq_along(names)], function(x) {
    is.factor(x) || (is.character(x) || is.logical(x)) && !is.matrix(x)
  }, NA)
  places_of <- function(variables) match(vapply(variables, deparse1, ""), names)
  codes_of <- function(own, variables, is_special, has_intercept) {
    places <- places_of(variables)
    given <- matrix(as.integer(attr(own, "factors")), length(places))
    is_kept <- colSums(given[!is_special, , drop = FALSE]) > 0
    codes <- matrix(0L, length(names), sum(is_kept))
    codes[places[!is.na(places)], ] <- given[!is.na(places), is_kept, drop = FALSE]
    # Without an intercept, the first factor keeps all its levels.
    if (!has_intercept) codes[utils::head(which(codes > 0 & is_factor), 1)] <- 2L
    list(columns = codes, offsets = codes[, 0, drop = FALSE], has_intercept = has_intercept)
  }
  has_intercept <- function(own) attr(own, "intercept") > 0
  coded <- c(
    list(main = codes_of(
      main, term_variables(main), nzchar(specials), has_intercept(main) || isTRUE(kind$is_centred)
    )),
    lapply(further, function(own) {
      variables <- further_variables(own)
      found <- codes_of(own, variables, logical(length(variables)), has_intercept(own))
      found$offsets <- diag(1L, length(names))[
        , places_of(variables[attr(own, "offset")]), drop = FALSE
      ]
      found
    })
  )
  keys_of <- function(codes) {
    vapply(
      seq_len(ncol(codes)), \(j) toString(c(which(codes[, j] > 0), codes[codes[, j] > 0, j])), ""
    )
  }
  all <- do.call(cbind, lapply(coded, function(own) cbind(own$columns, own$offsets)))
  all <- all[, !duplicated(keys_of(all)), drop = FALSE]
  keys <- keys_of(all)
  strata <- places_of(term_variables(main)[specials == "strata"])
  # A saved fit may predict where survival is not attached.
  for (k in strata) attr(terms, "predvars")[[k + 1]][[1]] <- quote(survival::strata)
  list(
    terms = with_codes(terms, all), strata = strata,
    numbers = lapply(coded, function(own) {
      list(
        columns = c(if (own$has_intercept) 0L, match(keys_of(own$columns), keys)),
        offsets = match(keys_of(own$offsets), keys)
      )
    })
  )
}

with_codes <- function(terms, codes) {
  names <- rownames(attr(terms, "factors"))[seq_len(nrow(codes))]
  labels <- vapply(
    seq_len(ncol(codes)), function(j) paste(names[codes[, j] > 0], collapse = ":"), ""
  )
  storage.mode(codes) <- "integer"
  attributes(terms)[c("factors", "term.labels", "order")] <- list(
    if (ncol(codes) > 0) `dimnames<-`(codes, list(names, labels)) else integer(), labels,
    as.integer(colSums(codes > 0))
  )
  terms
}

# For a fit from a matrix, a formula names columns. The design has an intercept of its own in front,
# which stands for any of its `constant` columns of ones.
matrix_formulas <- function(family, names, has_intercept, constant) {
  slopes <- setdiff(seq_along(names), constant)
  main <- list(columns = c(if (has_intercept || length(constant) > 1) 1L, slopes))
  c(list(main = main), lapply(family$formulas, function(formula) {
    own <- terms(formula, allowDotAsName = TRUE)
    wanted <- vapply(term_variables(own), function(code) deparse1(code, backtick = FALSE), "")
    if (!all(wanted %in% c(".", names[slopes])) || any(attr(own, "order") > 1) ||
      length(wanted) != length(attr(own, "order"))) {
      stop_input("With a matrix, a family's formulas can only add its columns by name, or `.`.")
    }
    chosen <- if ("." %in% wanted) slopes else match(wanted, names)
    list(columns = c(if (attr(own, "intercept") > 0) 1L, chosen))
  }))
}
