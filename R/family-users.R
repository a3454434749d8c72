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
      random = if (!is.null(random)) {
        function(...) of_named(random, links, leading = list)(length(..1), ...)
      }
    )
  }
)

# A few rows that count, with the least and the greatest response among them.
probe_responses <- function(model) {
  rows <- if (is.null(model$weights)) seq_len(model$rows) else which(model$weights > 0)
  ends <- lapply(model$responses, function(y) rows[c(which.min(y[rows]), which.max(y[rows]))])
  chosen <- c(unlist(ends, use.names = FALSE), rows[spread_rows(length(rows), 200)])
  lapply(model$responses, `[`, rep_len(chosen, max(length(chosen), 8)))
}

as_response <- function(columns) {
  if (length(columns) == 1) columns[[1]] else do.call(cbind, columns)
}

plain_rows <- function(f, columns, predictors) {
  rows <- length(columns[[1]])
  predictors <- lapply(predictors, rep_len, rows)
  values <- suppressWarnings(as_input_error(
    do.call(function(...) f(as_response(columns), ...), predictors), "The family's function stopped"
  ))
  if (!holds_numbers(values) || length(values) != rows) {
    stop_input(
      "The family's function must return one number for each row that it is given, and gave ",
      describe_value(values), " for ", whole_number(rows), ". It must not sum them, or read ",
      "vectors other than its arguments: give those as columns of the response, with `cbind()`."
    )
  }
  plain_numbers(values)
}

# For each parameter, the one of a few likely intercepts that fits the probe best.
users_starts <- function(density, links, probe) {
  y <- probe[[1]]
  candidates <- lapply(links, function(link) {
    to_link <- if (link == "atanh") atanh else make.link(link)$linkfun
    likely <- c(mean(y), sd(y), 1.5 * max(abs(y)), min(y) - sd(y), mean(log(y[y > 0])))
    likely <- lapply(likely, function(x) or_null(to_link(x)))
    Filter(is.finite, c(1, 0, unlist(likely), 0.5, 3))
  })
  score <- function(starts) {
    values <- or_null(plain_rows(density, probe, as.list(starts))) %||% NaN
    c(sum(is.finite(values)), sum(values[is.finite(values)]))
  }
  starts <- vapply(candidates, `[[`, 0, 1)
  for (k in rep(seq_along(links), 2)) {
    scores <- vapply(candidates[[k]], function(start) score(replace(starts, k, start)), numeric(2))
    starts[[k]] <- candidates[[k]][[order(-scores[1, ], -scores[2, ])[[1]]]]
  }
  # The first parameter is a location if the mean response does about as well.
  shortfall <- score(starts) - score(replace(starts, 1, mean(y)))
  structure(as.list(starts), is_guessed = shortfall[[1]] <= 0 && shortfall[[2]] < length(y) / 2)
}

stop_mixing <- function() {
  stop_input(
    "The family's function mixes rows, as `mean(y)`, `max()` or `cumsum()` do, or it is random. A ",
    "row's log-likelihood must follow from that row alone. `gpu_mle()` takes any function."
  )
}

# The rows of the probe get predictors near the `starts`.
check_rows_apart <- function(density, probe, starts) {
  count <- length(probe[[1]])
  predictors <- lapply(starts, function(start) start + 0.01 * sin(seq_len(count)))
  at <- function(rows) {
    plain_rows(density, lapply(probe, `[`, rows), lapply(predictors, `[`, rows))
  }
  all <- at(seq_len(count))
  for (rows in list(count:1, 1, 2, seq(2, count, 3))) {
    if (!all(are_same_values(at(rows), all[rows]))) stop_mixing()
  }
}

are_same_values <- function(ours, theirs) {
  is_close <- abs(ours - theirs) <= 1e-8 * (1 + abs(theirs))
  ifelse(is.finite(theirs), is_close %in% TRUE, !is.finite(ours))
}
