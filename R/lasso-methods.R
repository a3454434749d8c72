#' Methods for a lasso's path
#'
#' These take a fit from [gpu_lasso()]. As in glmnet, the coefficients between two values of
#' `lambda` are interpolated linearly. Beyond the path's ends they are those of the nearest end,
#' with a warning unless that is exact. To have the solution at one value, give it as `lambda`.
#'
#' @param object,x A fit.
#' @param s Values of `lambda`, or `"lambda.1se"` or `"lambda.min"`. The default is `"lambda.1se"`,
#'   or the whole path if there were no folds.
#' @param newx,newdata New rows, as a matrix of any kind that `gpu_lasso()` takes. For a fit from a
#'   formula they are a data frame. The two names mean the same.
#' @param type For `predict()`, the linear predictor, the mean, a binomial's `"class"`, the
#'   `"coefficients"`, or the places of the `"nonzero"` slopes. For `plot()`, the cross-validated
#'   `"error"`, which is the default if there were folds, or the `"path"` of the slopes. For
#'   `tidy()`, a row for each `"lambda"`, which is the default if there were folds, or for each of
#'   the `"coefficients"` that is not 0.
#' @param newoffset The new rows' offset, if the fit has one. For a fit from a formula it replaces
#'   the offset that `newdata` would give. One number serves all rows, so 0 predicts rates.
#' @param label Whether the names of the columns stand at the ends of their paths.
#' @param ... For `plot()`, graphical parameters.
#' @return `coef()` and `predict()` return a plain matrix with a column for each `s`. `deviance()`
#'   has a value for each `lambda`, and `glance()` has the chosen ones. The fit holds no rows, so in
#'   place of `fitted()`, call `predict()` with them.
#' @name gpu_lasso-methods
#' @examples
#' set.seed(1)
#' fit <- gpu_lasso(mpg ~ ., mtcars[-(1:3), ])
#' predict(fit, mtcars[1:3, ], s = c(1, 0.5))
#' plot(fit)
#' plot(fit, "path")
NULL

chosen_lambdas <- function(fit, s) {
  s <- s %||% if (is.null(fit[["cvm"]])) fit$lambda else "lambda.1se"
  if (is.character(s)) {
    if (is.null(fit[["cvm"]])) stop_input("`s` must be numbers, since the fit has no folds.")
    s <- vapply(s, check_choice, "", "s", c("lambda.1se", "lambda.min"), USE.NAMES = FALSE)
    return(unlist(unclass(fit)[s]))
  }
  if (!is.numeric(s) || length(s) == 0 || anyNA(s) || any(s < 0)) {
    stop_must_be("s", "numbers from 0 on, \"lambda.1se\" or \"lambda.min\"", s)
  }
  is_empty_above <- fit$nzero[[1]] == 0 || fit$alpha >= 1e-3 && !"lambda" %in% names(fit$call)
  if (any(s < min(fit$lambda) * (1 - 1e-9) | s > max(fit$lambda) * (1 + 1e-9) & !is_empty_above)) {
    warn_gpubase(
      "input", "Some `s` is beyond the path, which goes from ", signif(max(fit$lambda), 3), " to ",
      signif(min(fit$lambda), 3), ", and so has the nearest end. Fit again with it as `lambda`."
    )
  }
  setNames(as.double(s), paste0("s", seq_along(s)))
}

# The intercepts and then the slopes that are ever used, with a column for each `s`.
interpolated <- function(fit, s) {
  known <- rbind(fit$a0, fit$slopes$values)
  lambda <- fit$lambda
  above <- pmax(findInterval(-s, -lambda), 1)
  below <- pmin(above + 1, length(lambda))
  shares <- ifelse(above == below, 0, pmax(lambda[above] - s, 0) / (lambda[above] - lambda[below]))
  known[, above, drop = FALSE] * rep(1 - shares, each = nrow(known)) +
    known[, below, drop = FALSE] * rep(shares, each = nrow(known))
}

#' @rdname gpu_lasso-methods
#' @export
coef.gpu_lasso <- function(object, s = NULL, ...) {
  check_no_dots(...)
  s <- chosen_lambdas(object, s)
  found <- matrix(0, length(object$names) + 1, length(s))
  found[c(1, object$slopes$columns + 1), ] <- interpolated(object, s)
  `dimnames<-`(found, list(c("(Intercept)", object$names), names(s)))
}

#' @rdname gpu_lasso-methods
#' @export
predict.gpu_lasso <- function(object, newx = NULL, s = NULL,
                              type = c("link", "response", "class", "coefficients", "nonzero"),
                              newoffset = NULL, ..., newdata = NULL) {
  check_no_dots(...)
  type <- check_choice(type, "type", eval(formals(predict.gpu_lasso)$type))
  if (type == "class" && is.null(object$classes)) stop_input("Only a binomial fit has classes.")
  coefficients <- coef(object, s)
  if (type == "coefficients") {
    return(coefficients)
  }
  if (type == "nonzero") {
    return(apply(coefficients[-1, , drop = FALSE] != 0, 2, which, simplify = FALSE))
  }
  eta <- lasso_predictors(object, newx %||% newdata, newoffset, coefficients)
  if (type == "class") {
    return(array(object$classes[1 + (eta > 0)], dim(eta), dimnames(eta)))
  }
  is_linked <- type == "link" || object$family == "gaussian"
  if (is_linked) eta else if (object$family == "binomial") plogis(eta) else exp(eta)
}

lasso_predictors <- function(fit, rows, offset, coefficients) {
  if (is.null(rows)) stop_input("Give new rows, since the fit holds none of its own.")
  if (!fit$has_offset && !is.null(offset)) stop_input("The fit has no offset for `newoffset`.")
  if (!is.null(fit[["terms"]]) && is.list(rows)) {
    design <- lasso_design(fit, rows, is.null(offset))
    x <- host_matrix(without_ones(design$x))
    offset <- offset %||% design$offset
  } else {
    x <- match_columns(rows, fit$names, fit$has_names)
    if (fit$has_offset && is.null(offset)) stop_input("Give `newoffset`, since the fit has one.")
  }
  check_row_count(offset %||% 0, "newoffset", if (length(offset) <= 1) 1 else nrow(x))
  slopes <- unname(coefficients[-1, , drop = FALSE])
  device <- if (!is_on_device(x) && prod(dim(x), ncol(slopes)) < 100 * least_lasso_entries) "cpu"
  eta <- as.matrix(to_host(gpu_gemm(x, slopes, device = device)))
  eta <- eta + rep(coefficients[1, ], each = nrow(x)) + c(to_host(offset %||% 0))
  `dimnames<-`(eta, list(rownames(x), colnames(coefficients)))
}

#' @export
print.gpu_lasso <- function(x, digits = max(3, getOption("digits") - 3), ...) {
  cat_call(x)
  table <- data.frame(
    Lambda = signif(x$lambda, digits), Nonzero = x$nzero, `%Dev` = round(100 * x$dev.ratio, 2),
    check.names = FALSE
  )
  if (!is.null(x[["cvm"]])) {
    cat(lasso_measures[[x$type.measure]], " in ", x$nfolds, " folds:\n\n", sep = "")
    table <- cbind(table, Measure = signif(x$cvm, digits), SE = signif(x$cvsd, digits))[x$index, ]
    row.names(table) <- paste0("lambda.", names(x$index))
  }
  print(table)
  cat(
    "\n", whole_number(x$nobs), " rows, ", whole_number(length(x$names)), " columns and ",
    length(x$lambda), " values of lambda, on ", x$device, "\n", sep = ""
  )
  invisible(x)
}

#' @export
nobs.gpu_lasso <- function(object, ...) {
  object$nobs
}

#' @export
deviance.gpu_lasso <- function(object, ...) {
  (1 - object$dev.ratio) * object$nulldev
}

#' @export
fitted.gpu_lasso <- function(object, ...) {
  stop_input("A lasso holds no rows. Call `predict()` with them.")
}

#' @export
residuals.gpu_lasso <- fitted.gpu_lasso

#' @rdname gpu_lasso-methods
#' @export
plot.gpu_lasso <- function(x, type = NULL, label = FALSE, ...) {
  check_flag(label, "label")
  shown <- x$lambda > 0
  if (!any(shown)) stop_input("A plot needs a positive `lambda`.")
  at <- log(x$lambda[shown])
  draw <- function(y, usual) {
    given <- utils::modifyList(c(list(xlab = expression(log(lambda))), usual), list(...))
    do.call(graphics::matplot, c(list(at, y), given[names(given) != "main"]))
    graphics::title(given$main, line = 2.5)
  }
  if (path_view(x, type, "error", "path") == "error") {
    draw(x$cvm[shown], list(
      ylab = lasso_measures[[x$type.measure]], ylim = range(x$cvlo, x$cvup, finite = TRUE),
      pch = 20, col = 2
    ))
    graphics::segments(at, x$cvlo[shown], at, x$cvup[shown], col = "grey")
  } else {
    slopes <- t(x$slopes$values[, shown, drop = FALSE])
    draw(if (ncol(slopes) > 0) slopes else 0 * at, list(ylab = "Slope", type = "l", lty = 1))
    if (label && ncol(slopes) > 0) {
      ends <- slopes[length(at), ]
      graphics::text(min(at), ends, x$names[x$slopes$columns], adj = c(0, -0.3), cex = 0.7)
    }
  }
  if (!is.null(x[["cvm"]])) graphics::abline(v = log(x$lambda[x$index]), lty = 3)
  graphics::axis(3, at, x$nzero[shown], tick = FALSE)
  invisible(x)
}

# One of two views, of which the first needs folds and is then the default.
path_view <- function(fit, type, of_folds, other) {
  has_folds <- !is.null(fit[["cvm"]])
  type <- check_choice(type %||% if (has_folds) of_folds else other, "type", c(of_folds, other))
  if (type == of_folds && !has_folds) stop_input("`type = \"", type, "\"` needs a fit with folds.")
  type
}

#' @rdname gpu_lasso-methods
#' @exportS3Method generics::tidy
tidy.gpu_lasso <- function(x, type = NULL, s = NULL, ...) { # nolint: object_name_linter.
  check_no_dots(...)
  if (!is.null(s)) type <- type %||% "coefficients"
  if (path_view(x, type, "lambda", "coefficients") == "lambda") {
    return(tibble::tibble(
      lambda = x$lambda, estimate = x$cvm, std.error = x$cvsd, conf.low = x$cvlo,
      conf.high = x$cvup, nzero = x$nzero
    ))
  }
  s <- unname(chosen_lambdas(x, s %||% x$lambda))
  values <- interpolated(x, s)
  places <- unname(which(values != 0, arr.ind = TRUE))
  tibble::tibble(
    term = c("(Intercept)", x$names[x$slopes$columns])[places[, 1]], step = places[, 2],
    estimate = values[places], lambda = s[places[, 2]]
  )
}

#' @exportS3Method generics::glance
glance.gpu_lasso <- function(x, ...) { # nolint: object_name_linter.
  tibble::tibble(
    lambda.min = x[["lambda.min"]], lambda.1se = x[["lambda.1se"]], nulldev = x$nulldev,
    nobs = x$nobs
  )
}
