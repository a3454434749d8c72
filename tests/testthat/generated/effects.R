# gpu_effects() of drawn models, against glm() and against itself under changes that mean nothing.
source("models-draw.R")
source("effects-spellings.R")
source("effects-reference.R")

quick_cases <- 120

# Links whose mean is valid at any changed row.
families <- list(
  real = "gaussian", positive = c("gaussian(\"log\")", "Gamma(\"log\")"),
  count = c("poisson", "quasipoisson"),
  binary = c("binomial", "binomial(\"probit\")", "binomial(\"cloglog\")")
)

draw_case <- function() {
  kind <- one_of(names(families))
  data <- with_response(draw_predictors(), kind)
  if (happens(0.25)) data <- with_missing_values(data)
  parts <- draw_spellings(data)
  has_z <- any(vapply(parts, function(part) part$name == "z" && part$kind == "slope", NA))
  offset <- if (happens(0.25)) if (has_z) "log(z) / 5" else "log(exposure)"
  list(
    data = data, parts = parts, family = one_of(families[[kind]]),
    response = if (kind == "binary" && happens(0.4)) "cbind(hits, trials - hits)" else "y",
    joint = one_of(c(" + ", " * ")), offset = offset, is_offset_apart = happens(0.5),
    weights = if (happens(0.4)) one_of(c("times", "some")), subset = if (happens(0.15)) "site > 2",
    place = one_of(c("data", "data", "data", "outside", "dollar"))
  )
}

# `way` is "text" or "plain".
fit_code <- function(case, fitter = "gpu_glm", way = "text") {
  parts <- vapply(case$parts, `[[`, "", way)
  right <- c(paste(head(parts, 2), collapse = case$joint), parts[-(1:2)])
  if (!case$is_offset_apart) right <- c(right, sprintf("offset(%s)", case$offset))
  arguments <- c(
    weights = case$weights, subset = case$subset, offset = if (case$is_offset_apart) case$offset
  )
  call <- str2lang(sprintf(
    "%s(%s ~ %s, %s)", fitter, case$response, paste(right, collapse = " + "),
    toString(c(case$family, sprintf("%s = %s", names(arguments), arguments)))
  ))
  if (case$place == "data") call$data <- quote(d)
  if (case$place == "dollar") call <- with_dollars(call, names(case$data))
  call
}

with_dollars <- function(expr, columns) {
  if (is.name(expr) && as.character(expr) %in% columns) {
    return(call("$", quote(d), expr))
  }
  if (!is.call(expr)) {
    return(expr)
  }
  parts <- c(is.call(expr[[1]]), rep(TRUE, length(expr) - 1))
  replace(expr, parts, lapply(as.list(expr)[parts], with_dollars, columns))
}

# The variables that the user's code sees.
workspace <- function(case) {
  list2env(c(list(d = case$data), if (case$place == "outside") case$data), parent = globalenv())
}

# NULL if glm() has no regular maximum.
reference_fit <- function(case) {
  call <- fit_code(replace(case, "place", "data"), "glm", "plain")
  covariance <- function(model) suppressWarnings(vcov(model))
  call$control <- list(epsilon = 1e-13, maxit = 100)
  model <- suppressWarnings(eval(call, workspace(case)))
  if (!model$converged || anyNA(coef(model)) || kappa(cov2cor(covariance(model))) > 1e7) {
    return(NULL)
  }
  call$start <- coef(model)
  model <- suppressWarnings(eval(call, workspace(case)))
  model$covariance <- covariance(model)
  if (max(abs(model$linear.predictors)) < 8) model
}

column_of <- function(part) {
  gsub("`", "", part$name)
}

term_of <- function(part, case) {
  if (case$place == "dollar") paste0("d$", part$name) else column_of(part)
}

# The further arguments of gpu_effects(), as code.
draw_request <- function(case) {
  has_rows_apart <- case$place == "dollar" || any(vapply(case$parts, `[[`, "", "kind") == "none")
  c(
    list(),
    comparison = if (happens(0.2)) "ratio",
    by = if (case$place != "dollar" && happens(0.2)) one_of(c("g", "town")),
    weights = if (happens(0.15)) FALSE,
    newdata = if (!has_rows_apart && happens(0.2)) quote(na.omit(d)[11:50, ])
  )
}

effects_or_refusal <- function(call, space) {
  tryCatch(eval(call, space), gpubase_input_error = identity)
}

is_refusal <- function(result) {
  inherits(result, "error")
}

differ <- function(ours, theirs, tolerance = 2e-4) {
  ours <- as.matrix(ours[c("estimate", "std.error")])
  theirs <- as.matrix(theirs)
  if (!identical(dim(ours), dim(theirs))) {
    return("other rows")
  }
  # Slopes that cancel exactly, as around a median, leave only the noise of the differences.
  cancels <- rowSums(abs(ours)) < 1e-11 & abs(theirs[, 1]) < 1e-10 & theirs[, 2] < 1e-8
  if (!isTRUE(all(cancels | abs(ours - theirs) <= tolerance * theirs[, 2] + 1e-6 * abs(theirs)))) {
    paste("estimates and errors of", toString(signif(ours, 6)), "for", toString(signif(theirs, 6)))
  }
}

expected_effects <- function(case, model, part, request, effects) {
  data <- case$data
  averaged <- if (is.null(request$newdata)) model$model else eval(request$newdata, list(d = data))
  rows <- match(rownames(averaged), rownames(data))
  weights <- rep(1, nrow(data))
  if (is.null(request$weights)) {
    if (!is.null(case$weights)) weights <- data[[case$weights]]
    if (case$response != "y") weights <- weights * data$trials
  }
  t(vapply(seq_len(nrow(effects)), FUN.VALUE = numeric(2), function(k) {
    by <- request$by
    own <- if (is.null(by)) rows else rows[data[[by]][rows] %in% effects[[by]][[k]]]
    reference_effect(
      model, data, own, weights[own], column_of(part), effects$contrast[[k]],
      !is.null(request$comparison)
    )
  }))
}

expected_contrasts <- function(case, model, part, is_ratio) {
  if (part$kind == "slope") {
    return(if (is_ratio) "+1" else "dY/dX")
  }
  levels <- sort(unique(case$data[rownames(model$model), column_of(part)]))
  paste(levels[-1], if (is_ratio) "/" else "-", levels[[1]])
}

fault_of_part <- function(case, model, part, request, effects) {
  is_ratio <- !is.null(request$comparison)
  if (is_refusal(effects)) {
    message <- conditionMessage(effects)
    is_named <- grepl(column_of(part), message, fixed = TRUE)
    # One unit more may leave the domain of a function.
    is_owed <- part$kind == "levels" || part$kind == "slope" && !is_ratio
    return(if (is_owed || !is_named) paste("the error:", message))
  }
  if (part$kind == "none" && !is_ratio) {
    return("an effect where there is none")
  }
  contrasts <- unique(effects$contrast)
  is_expected <- switch(part$kind,
    step = length(contrasts) == 1 && contrasts != "dY/dX",
    none = TRUE,
    identical(contrasts, expected_contrasts(case, model, part, is_ratio))
  )
  if (!is_expected) {
    return(paste("the contrasts", toString(head(contrasts))))
  }
  if (part$kind != "none") differ(effects, expected_effects(case, model, part, request, effects))
}

# Each gives a case that must have the same estimates, or NULL.
twins <- list(
  "another spelling" = function(case) {
    case$parts <- lapply(case$parts, respelled, case$data)
    case$is_offset_apart <- !case$is_offset_apart
    case
  },
  "rows repeated by their weights" = function(case) {
    if (is.null(case$weights) || any(vapply(case$parts, is_tied_to_rows, NA))) {
      return(NULL)
    }
    case$data <- case$data[rep(seq_len(nrow(case$data)), case$data[[case$weights]]), ]
    case$parts <- lapply(case$parts, function(part) replace(part, "text", part$plain))
    case[names(case) != "weights"]
  }
)

is_tied_to_rows <- function(part) {
  part$kind == "none" || grepl("splines", part$text, fixed = TRUE)
}

twin_faults <- function(case, call, effects) {
  unlist(lapply(names(twins), function(name) {
    twin <- twins[[name]](case)
    if (is.null(twin)) {
      return(NULL)
    }
    space <- workspace(twin)
    space$fit <- suppressWarnings(eval(fit_code(twin), space))
    other <- effects_or_refusal(call, space)
    is_same <- !is_refusal(other) && nrow(other) == nrow(effects) &&
      all(abs(other$estimate - effects$estimate) <= 1e-4 * effects$std.error)
    if (!isTRUE(is_same)) paste0("other effects with ", name, ", ", deparse1(fit_code(twin)))
  }))
}

later_change_fault <- function(case, space, call, effects) {
  change <- one_of(list(rev, function(x) if (is.numeric(x)) x * 100 else x, function(x) x[-1]))
  space$d <- lapply(case$data, change)
  if (case$place == "outside") list2env(space$d, space)
  later <- effects_or_refusal(call, space)
  if (!is_refusal(later) && !isTRUE(all.equal(later, effects))) "other effects once the data change"
}

try_case <- function(number) {
  repeat {
    case <- draw_case()
    model <- reference_fit(case)
    if (!is.null(model)) break
  }
  space <- workspace(case)
  space$fit <- suppressWarnings(eval(fit_code(case), space))
  described <- function(call, faults) {
    sprintf("fit <- %s\n%s gives %s", deparse1(fit_code(case)), deparse1(call), faults)
  }
  faults <- lapply(case$parts, function(part) {
    request <- draw_request(case)
    call <- as.call(c(quote(gpu_effects), quote(fit), term_of(part, case), request))
    effects <- tryCatch(effects_or_refusal(call, space), error = conditionMessage)
    if (is.character(effects)) {
      return(described(call, paste("an error without our class:", effects)))
    }
    described(call, fault_of_part(case, model, part, request, effects))
  })
  call <- quote(gpu_effects(fit))
  effects <- effects_or_refusal(call, space)
  if (!is_refusal(effects)) {
    is_whole <- setequal(effects$term, vapply(case$parts, term_of, "", case))
    faults <- c(faults, described(call, c(
      if (!is_whole) paste("the terms", toString(unique(effects$term))),
      twin_faults(case, call, effects), later_change_fault(case, space, call, effects)
    )))
  }
  c(character(), unlist(faults))
}
