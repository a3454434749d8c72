# Compares maximum-likelihood fits, and what is done with them, with glm() and sandwich.

source("models-draw.R")
source("models-methods.R")
source("models-properties.R")

quick_cases <- 80

# Inputs that glm() may refuse. Each must give what glm() gives, or be refused too.
odd_responses <- c(
  "cbind(y, z)", "as.character(y)", "factor(y > 1)", "day", "wait", "ts(y)", "array(y)", "-y",
  "as.complex(y)", "I(y)", "matrix(y)", "structure(y, class = \"score\")",
  if (is_installed("survival")) c("survival::Surv(z, flag)", "survival::Surv(y + 1)")
)
odd_terms <- c(
  "as.POSIXct(day)", "ts(z)", "I(cbind(x, z))", "I(text)", "as.complex(x)", "addNA(g)",
  "cbind(text, town)", "as.raw(k)", "as.roman(k)", "array(z)", "I(0 * x)",
  if (is_installed("survival")) "survival::Surv(z, flag)"
)
odd_families <- c(
  "`[[<-`(poisson(), \"initialize\", quote(mustart <- y <- pmax(y, 4 + (n <- 1 + 0 * y))))",
  "`[[<-`(poisson(), \"aic\", function(y, n, mu, wt, dev) dev)",
  "`[[<-`(quasipoisson(), \"variance\", function(mu) 2 * mu)",
  if (is_installed("statmod")) "statmod::tweedie(1.4, 0)",
  if (is_installed("mgcv")) c("mgcv::Tweedie(1.5)", "mgcv::negbin(2)")
)

# The arguments of a call as text, and an environment with the data `d`.
draw_case <- function() {
  odd <- if (happens(0.15)) one_of(c("response", "term", "family")) else "nothing"
  family <- draw_family()
  if (odd == "family") family <- list(kind = "count", call = one_of(odd_families))
  data <- with_response(draw_predictors(), family$kind, if (happens(0.15)) 6 else 1)
  if (happens(0.3)) data <- with_missing_values(data)
  response <- if (odd == "response") one_of(odd_responses) else draw_response(family$kind)
  terms <- paste(c(draw_terms(), if (odd == "term") one_of(odd_terms)), collapse = " + ")
  sometimes <- function(chance, choices) if (happens(chance)) one_of(choices)
  arguments <- c(
    formula = paste(response, "~", terms), family = family$call, data = "d",
    weights = sometimes(0.4, c("times", "some", if (family$kind != "binary") "share")),
    subset = sometimes(0.2, c("z < 3.5", "town != \"a\"", "-(1:7)", "70:1", "c(1:70, 1:9)")),
    offset = sometimes(0.1, "log(exposure) / 50"),
    na.action = sometimes(0.3, c("na.exclude", "\"na.exclude\"", "na.omit")),
    contrasts = if ("f" %in% strsplit(terms, " [+*/] |:")[[1]]) {
      sometimes(0.4, sprintf("list(f = %s)", c("\"contr.sum\"", "contr.helmert", "cbind(1:3)")))
    }
  )
  holder <- draw_holder()
  list(
    arguments = arguments, is_odd = odd != "nothing", is_sparse = happens(0.2) && has_matrix,
    fitter = if (family$call == "binomial" && happens(0.5)) "gpu_logit_fit" else "gpu_glm",
    holder = holder, data = data,
    home = list2env(list(d = eval(str2lang(holder))), parent = globalenv())
  )
}

has_matrix <- is_installed("Matrix")

call_text <- function(case, name, ...) {
  arguments <- c(case$arguments, if (name != "glm" && case$is_sparse) c(sparse = "TRUE"))
  arguments[names(c(...))] <- c(...)
  paste0(name, "(", paste(names(arguments), "=", arguments, collapse = ", "), ")")
}

# The value or the error, and whether there was a warning or a message.
attempt <- function(code) {
  has_warned <- has_spoken <- FALSE
  value <- withCallingHandlers(
    tryCatch(code, error = identity),
    warning = function(warning) {
      has_warned <<- has_warned || !grepl("rank-deficient|zero weight|F test", warning$message)
      invokeRestart("muffleWarning")
    },
    message = function(message) {
      has_spoken <<- has_spoken || !inherits(message, "packageStartupMessage")
      invokeRestart("muffleMessage")
    }
  )
  has_failed <- inherits(value, "error")
  list(value = value, has_failed = has_failed, has_warned = has_warned, has_spoken = has_spoken)
}

fit_case <- function(case, name = case$fitter, ...) {
  attempt(eval(str2lang(call_text(case, name, maxit = "200", ...)), case$home))
}

# glm() stops early, and its errors are a step behind. So it goes on from where it stopped.
reference_fit <- function(case) {
  reference <- fit_case(case, "glm")
  for (turn in 1:100) {
    if (reference$has_failed) break
    before <- reference$value
    start <- unname(replace(coef(before), is.na(coef(before)), 0))
    reference <- fit_case(case, "glm", start = deparse1(start, control = "digits17"))
    if (is.null(difference(reference$value$fitted.values, before$fitted.values, 1e-9))) break
  }
  if (!reference$has_failed) {
    reference$value$call$start <- NULL
    # Its refits then go on too. But they would no longer see that a column is aliased.
    if (!may_alias(reference$value)) reference$value$control$epsilon <- 1e-12
  }
  reference
}

# Without an intercept, a term that is added can bring one.
may_alias <- function(reference) {
  anyNA(coef(reference)) || attr(terms(reference), "intercept") == 0
}

# Whether the maximum exists, lies inside the link's range, and was reached.
is_regular <- function(reference) {
  used <- reference$prior.weights > 0
  information <- (reference$weights / reference$prior.weights)[used]
  reference$converged && !reference$boundary && max(information) < 1e4 * min(information) &&
    reference$deviance > 1e-3
}

refusal_faults <- function(case, ours, theirs) {
  if (ours$has_failed) {
    is_fair <- inherits(ours$value, "gpubase_input_error") && (theirs$has_failed || case$is_odd)
    return(if (!is_fair) paste("The fit failed:", conditionMessage(ours$value)))
  }
  lacks_start <- grepl("starting values|step size|NA/NaN/Inf", conditionMessage(theirs$value))
  if (!lacks_start) paste("Only glm() refuses it:", conditionMessage(theirs$value))
}

compare_fits <- function(case, ours, theirs) {
  if (ours$has_failed || theirs$has_failed) {
    return(refusal_faults(case, ours, theirs))
  }
  fit <- ours$value
  reference <- theirs$value
  if (fit$converged && fit$deviance > reference$deviance * (1 + 1e-6) + 1e-6) {
    return(sprintf("It converged at %.9g, and glm() at %.9g.", fit$deviance, reference$deviance))
  }
  if (!is_regular(reference)) {
    return(NULL)
  }
  if (ours$has_warned && !theirs$has_warned) {
    return("It warns, and glm() does not.")
  }
  c(method_faults(case, fit, reference), property_faults(case, fit))
}

try_case <- function(number) {
  case <- draw_case()
  faults <- compare_fits(case, fit_case(case), reference_fit(case))
  if (length(faults) == 0) {
    return(character())
  }
  paste(c(paste("d <-", case$holder), call_text(case, case$fitter), faults), collapse = "\n  ")
}
