# A family from a user's function of the response and of named parameters.

inverse_links <- list(
  identity = function(eta) eta, log = function(eta) exp(eta), logit = function(eta) plogis(eta),
  probit = function(eta) pnorm(eta), cloglog = function(eta) -expm1(-exp(eta)),
  cauchit = function(eta) pcauchy(eta), sqrt = function(eta) eta^2, inverse = function(eta) 1 / eta,
  atanh = function(eta) tanh(eta)
)

users_family <- function(fn, link, given) {
  defaults <- formals(args(fn))[-1]
  is_formula <- vapply(given, inherits, NA, "formula")
  is_parameter <- as.character(defaults) == "" & names(defaults) != "..." |
    names(defaults) %in% c(names(link), names(given)[is_formula])
  parameters <- names(defaults)[is_parameter]
  if (length(parameters) == 0) {
    stop_input("The family's function must take the response, and then its named parameters.")
  }
  helpers <- sapply(c("mean", "random"), function(name) {
    function(f) if (is.null(f) || is.function(f)) f else stop_must_be(name, "a function", f)
  })
  formulas <- sapply(parameters[-1], function(name) ~1, simplify = FALSE)
  family <- new_family("user", users_links(link, parameters), given, formulas, helpers)
  family$fn <- fn
  family
}

users_links <- function(link, parameters) {
  link <- unlist(link)
  if (is.null(names(link)) && length(link) %in% c(1, length(parameters))) {
    names(link) <- parameters[seq_along(link)]
  }
  if (length(link) > 0 && (!all(names(link) %in% parameters) || anyDuplicated(names(link)) > 0) ||
    length(link) != length(names(link))) {
    stop_input("`link` must be named after the function's parameters, ", name_list(parameters), ".")
  }
  links <- setNames(rep("identity", length(parameters)), parameters)
  links[names(link)] <- vapply(link, check_choice, "", "link", names(inverse_links))
  links
}

# As a function of the linear predictors. `through` gives the copy of a function that is to run.
of_predictors <- function(f, links, through = identity) {
  f <- through(f)
  inverses <- inverse_links[links]
  if (!identical(through, identity)) inverses <- lapply(inverses, followed)
  function(y, ...) {
    parameters <- Map(function(eta, inverse) inverse(eta), list(...), inverses)
    # The call has names, so that a message does not print the data.
    eval(as.call(c(quote(f), quote(y), sapply(names(links), as.name))), c(parameters, list(
      f = f, y = y
    )))
  }
}

# `f` takes some of the parameters, by their names.
of_named <- function(f, links, through = identity, leading = function(y) NULL) {
  taken <- names(formals(args(f)))
  f <- through(f)
  of_predictors(links = links, through = through, function(y, ...) {
    given <- list(...)
    do.call(f, c(leading(y), given["..." %in% taken | names(given) %in% taken]))
  })
}

users_kind <- list(
  response = function(y, is_used, shape) {
    if (inherits(y, "Surv")) y <- unclass(y)
    if (!holds_numbers(y)) stop_response("numbers, or a matrix of them", y)
    columns <- lapply(seq_len(NCOL(y)), function(j) {
      checked_numbers(if (is_matrix(y)) y[, j] else y, is_used, "finite numbers", is.finite)
    })
    list(columns = setNames(columns, colnames(y)), shape = shape)
  },
  define = function(family, shape) {
    links <- family$link
    users_code <- function(of, f) {
      structure(of(f, links), recorded = function() of(f, links, for_recording))
    }
    parameters <- lapply(setNames(seq_along(links), names(links)), function(k) {
      inverse <- followed(inverse_links[[links[[k]]]])
      new_outcome(function(y, ...) inverse(...elt(k)))
    })
    density <- users_code(of_predictors, family$fn)
    mean <- family$options$mean
    response <- if (is.null(mean)) parameters[[1]] else new_outcome(users_code(of_named, mean))
    random <- family$options$random
    list(
      parts = Map(names(links), links, seq_along(links), f = function(name, link, k) {
        new_part(
          if (k == 1) "main" else "own", prefix = if (k == 1) "" else paste0(name, "_"),
          has_units = link == "identity", follows_start = TRUE
        )
      }),
      density = density,
      starts = function(model, spread) users_starts(density, links, probe_responses(model)),
      outcomes = c(list(response = response), parameters[names(links) != "response"]),
      guess = if (links[[1]] == "identity") identity, intervals = "profile",
      has_local_maxima = TRUE,
      random = if (!is.null(random)) {
        function(...) of_named(random, links, leading = list)(length(..1), ...)
      }
    )
  }
)
