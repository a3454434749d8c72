#' Logistic regression
#'
#' The binomial case of [gpu_glm()] and [gpu_glm_fit()] with the logit link, under one name for both
#' a formula and a matrix. A call `glm(y ~ x, family = binomial, data = d)` carries over by changing
#' the function's name. [gpu_glm()] describes the methods, their arguments, and sparse designs.
#'
#' @param formula,data,subset,na.action,contrasts,etastart,mustart,model As in [glm()]. The formula
#'   may also come second, as in `d |> gpu_logit_fit(y ~ x)`. `data` may be [gpu_shards()] of data
#'   frames.
#' @param x,y With a formula, as in `glm()`. Otherwise the predictors and the response, as in
#'   [gpu_glm_fit()].
#' @param family Only `binomial` with the logit link, as a function, a string or an object.
#' @param ... `method`, `start`, `device`, `precision` and the method's own arguments, as in
#'   [gpu_glm()].
#' @inheritParams gpu_glm
#' @return As for [gpu_glm()], with the further classes `gpu_logit_fit` and either `gpu_logit_mle`
#'   or, for a posterior from any sampler, `gpu_logit_nuts`.
#' @export
#' @examples
#' fit <- gpu_logit_fit(case ~ spontaneous + induced, data = infert)
#' summary(fit)
#'
#' x <- as.matrix(infert[c("spontaneous", "induced")])
#' coef(gpu_logit_fit(x, infert$case))
#'
#' gpu_logit_fit(case ~ spontaneous + induced, infert, method = "bayes", seed = 1)
gpu_logit_fit <- function(...) {
  UseMethod("gpu_logit_fit", if (has_formula(...)) ~. else 0)
}

is_formula <- function(x) {
  inherits(x, "formula") || (is_one_string(x) && grepl("~", x, fixed = TRUE))
}

# Arguments after the first two may name columns of the data, and cannot be evaluated here.
has_formula <- function(...) {
  names <- ...names() %||% character(...length())
  if ("formula" %in% names) {
    return(TRUE)
  }
  unnamed <- which(is.na(names) | names == "")
  for (i in unnamed[seq_len(min(2, length(unnamed)))]) {
    if (is_formula(...elt(i))) {
      return(TRUE)
    }
  }
  FALSE
}

#' @rdname gpu_logit_fit
#' @export
gpu_logit_fit.formula <- function(formula, data, weights, subset, na.action, offset,
                                  contrasts = NULL, family = binomial, ..., sparse = FALSE,
                                  etastart, mustart, model = TRUE, x = FALSE, y = TRUE) {
  caller <- parent.frame()
  call <- portable_call(match.call(), "gpu_logit_fit", caller)
  if (missing(data)) data <- NULL
  if (!is_formula(formula) && is_formula(data)) {
    call[c("formula", "data")] <- call[c("data", "formula")]
    given <- data
    data <- formula
    formula <- given
  }
  check_data(data)
  if (!missing(weights) && deparse1(substitute(weights)) %in% family_spellings) check_data(binomial)
  check_family(family)
  if (missing(na.action)) na.action <- getOption("na.action", na.fail)
  formula <- as_formula(formula, caller)
  if (identical(list(...)[["method"]], "model.frame")) {
    return(model_frame(formula, data, na.action, call))
  }
  as_logit_fit(fit_formula(
    formula, logistic, data, na.action, contrasts, sparse,
    list(model = model, x = x, y = y), fit_settings(...), call
  ))
}

#' @rdname gpu_logit_fit
#' @export
gpu_logit_fit.default <- function(x, y, intercept = TRUE, weights = NULL, offset = NULL, ...,
                                  family = binomial) {
  if (!missing(family)) check_family(family)
  call <- portable_call(match.call(), "gpu_logit_fit", parent.frame())
  as_logit_fit(fit_matrix(x, y, logistic, intercept, weights, offset, call, ...))
}

as_logit_fit <- function(fit) {
  if (inherits(fit, "gpu_multilevel_fit")) {
    return(fit)
  }
  own <- c(if (inherits(fit, "glm")) "gpu_logit_mle" else "gpu_logit_nuts", "gpu_logit_fit")
  class(fit) <- append(class(fit), own, after = inherits(fit, "gpu_multilevel"))
  fit
}

check_family <- function(family) {
  if (identical(family, "binomial") || identical(family, binomial)) {
    return(invisible())
  }
  if (is.function(family)) family <- as_input_error(family(), "`family`")
  is_family <- inherits(family, "family")
  if (!is_family || family$family != "binomial" || family$link != "logit") {
    given <- describe_value(family)
    if (is_family) given <- paste0(family$family, "(\"", family$link, "\")")
    stop_input(
      "`family` must be binomial with the logit link, not ", given, ". Use `gpu_glm()` for it."
    )
  }
}

# In `glm(y ~ x, binomial, data = d)` the family lands on `weights`, which cannot be evaluated yet.
family_spellings <- c(
  "binomial", "stats::binomial", "\"binomial\"", "binomial()", "binomial(logit)",
  "binomial(\"logit\")", "binomial(link = logit)", "binomial(link = \"logit\")"
)

check_data <- function(data) {
  if (is.function(data) || inherits(data, "family") || identical(data, "binomial")) {
    stop_input(
      "There is a function or a family in the place of `data`. Drop the family, or give it by ",
      "name: the model is always binomial."
    )
  }
}
