#' Logistic regression
#'
#' Fits a logistic regression by maximum likelihood, with the results of [glm()], or samples its
#' posterior with the No-U-Turn sampler. A call `glm(y ~ x, family = binomial, data = d)` carries
#' over by changing the function's name.
#'
#' @section Maximum likelihood:
#' `method = "mle"` takes Newton steps until none moves a linear predictor by more than
#' `sqrt(epsilon) / 100`. That is stricter than `glm()`, so the last digits of a standard error
#' differ from those at its default `epsilon`. Aliased columns are `NA`, as in `glm()`. If the data
#' are separated there is no maximum, and a warning names the terms. [gpu_logit_mle] lists what can
#' be done with the fit.
#'
#' * `control`: a list with the names of [glm.control()]. As in `glm()`, `epsilon`, `maxit` and
#'   `trace` may also be given directly.
#'
#' @section Sampling:
#' `method = "nuts"` runs multinomial NUTS with a dense metric, all chains in one pass over the
#' data. Divergences, a high R-hat and a low effective sample size raise warnings. [gpu_logit_nuts]
#' lists what can be done with the fit.
#'
#' * `prior`, `prior_intercept`: from [gpu_prior()], which also describes the defaults.
#' * `chains = 4`, `warmup = 1000`, `draws = 1000`: the last two are for each chain.
#' * `adapt_delta = 0.8`, `max_treedepth = 10`: as in Stan.
#' * `seed`: a whole number. By default it comes from R's generator, so [set.seed()] works too. A
#'   seed repeats a run exactly on one device.
#'
#' @section Sparse designs:
#' A sparse `x`, or `sparse = TRUE`, works with both methods and is never made dense. It can have at
#' most 10,000 columns, since the information matrix is dense, and it must fit on one device.
#' `model.matrix()` of the fit is a `dgCMatrix`. What needs the QR decomposition of the model matrix
#' is an error, such as `influence()`, `plot()`, Rao's test, `type = "terms"`, broom's `augment()`
#' and sandwich's `vcovHC()`. `hatvalues()`, `cooks.distance()`, `rstandard()`, emmeans and
#' `vcovCL()` with its default type work.
#'
#' @param formula,data,subset,na.action,contrasts As in [glm()]. The formula may also come second,
#'   as in `d |> gpu_logit_fit(y ~ x)`. `data` may be [gpu_shards()] of data frames.
#' @param x A numeric matrix with a column for each predictor, a [gpu_array()], or [gpu_shards()] of
#'   those. Then `y`, `weights` and `offset` are shards too. Or a [gpu_sparse()], or a sparse matrix
#'   of the Matrix package.
#' @param sparse Whether the model matrix is sparse, which suits factors with many levels.
#' @param y The response: 0 and 1, logical, a factor whose first level is failure, proportions with
#'   the trials as `weights`, or `cbind(successes, failures)`. It may be a `gpu_array` of one
#'   column.
#' @param intercept Whether the model has an intercept. If `x` has a column of ones, that is the
#'   intercept and no other is added.
#' @param weights Each multiplies its row's log-likelihood.
#' @param offset Added to the linear predictor.
#' @param family Only `binomial` with the logit link, as a function, a string or an object.
#' @param ... For both methods:
#'   * `method`: `"mle"`, the default, or `"nuts"`.
#'   * `start`: coefficients from which to search for the maximum, or for the posterior's mode.
#'   * `device`: an id from [gpu_devices()], or for `"mle"` [several][gpubase-large-data]. It needs
#'     double precision.
#'
#'   The sections below have each method's own arguments. One that the method would ignore is an
#'   error.
#' @return An object of class [gpu_logit_mle] or [gpu_logit_nuts], and `gpu_logit_fit`. It refers to
#'   the data without copying them, and holds no device memory unless they were device arrays. Only
#'   the columns of a data.table are copied, since those are often changed in place. If other data
#'   are changed in place, the methods that read the rows give an error.
#' @export
#' @examples
#' fit <- gpu_logit_fit(case ~ spontaneous + induced, data = infert)
#' summary(fit)
#'
#' x <- as.matrix(infert[c("spontaneous", "induced")])
#' coef(gpu_logit_fit(x, infert$case))
#'
#' gpu_logit_fit(case ~ spontaneous + induced, infert, method = "nuts", seed = 1)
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
                                  contrasts = NULL, family = binomial, ..., sparse = FALSE) {
  caller <- parent.frame()
  call <- portable_call(match.call(), caller)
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
  check_flag(sparse, "sparse")
  settings <- fit_settings(...)
  if (missing(na.action)) na.action <- getOption("na.action", na.fail)
  formula <- as_formula(formula, caller)
  if (is_shards(data)) {
    if (sparse) stop_input("`sparse = TRUE` needs the data in this R, not in shards.")
    return(fit_shards(
      data, shard_formula_model(formula, data, na.action, contrasts, call), settings, call
    ))
  }
  frame <- model_frame(formula, data, na.action, call)
  fit_model(formula_model(frame, contrasts, sparse), settings, call)
}

#' @rdname gpu_logit_fit
#' @export
gpu_logit_fit.default <- function(x, y, intercept = TRUE, weights = NULL, offset = NULL, ...,
                                  family = binomial) {
  if (missing(x) || is.data.frame(x)) {
    stop_input("Give a formula with `data`, or a numeric matrix `x` with a response `y`.")
  }
  if (missing(y)) stop_input("`y` is missing.")
  if (!missing(family)) check_family(family)
  settings <- fit_settings(...)
  call <- portable_call(match.call(), parent.frame())
  if (is_shards(x)) {
    return(fit_shards(x, shard_matrix_model(x, y, intercept, weights, offset), settings, call))
  }
  fit_model(matrix_model(x, y, intercept, weights, offset), settings, call)
}

# A call that update() can run again where it was made.
portable_call <- function(call, caller) {
  is_visible <- exists("gpu_logit_fit", caller, mode = "function")
  call[[1]] <- if (is_visible) quote(gpu_logit_fit) else quote(gpubase::gpu_logit_fit)
  call
}

# Saved fits hold these elements; see docs/saved-objects.md.
fit_format <- 1L

fit_model <- function(model, settings, call) {
  data <- upload_model(model, settings$device, must_stay = settings$method == "nuts")
  on.exit(release_model(data))
  warn_fractional(model, data, settings$method)
  check_start(settings$start, data$names)
  fit <- if (settings$method == "mle") {
    fit_mle(data, settings, model)
  } else {
    fit_nuts(data, settings, model)
  }
  kind <- if (settings$method == "mle") c("glm", "lm")
  structure(
    c(fit, model$kept, list(
      call = call, device = data$device, rows = model$rows,
      weighted_rows = data$weighted_rows, intercept = data$intercept,
      added_intercept = data$added_intercept, format_version = fit_format,
      row_checks = if (is.null(model$ask)) describe_rows(model, data)
    )),
    class = c(paste0("gpu_logit_", settings$method), "gpu_logit_fit", kind)
  )
}
