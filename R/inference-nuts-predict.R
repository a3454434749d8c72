# Draws times rows that a prediction holds at a time.
prediction_block <- 2^22

host_design <- function(...) {
  design <- prediction_design(...)
  design$x <- host_matrix(design$x)
  design$offset <- as.vector(design$offset)
  design
}

# Draws by rows.
predictor_draws <- function(draws, design, rows = seq_len(nrow(design$x))) {
  x <- design$x[rows, , drop = FALSE]
  eta <- if (isS4(x)) as.matrix(Matrix::tcrossprod(draws, x)) else tcrossprod(draws, x)
  if (is.null(design$offset)) eta else eta + rep(design$offset[rows], each = nrow(draws))
}

#' @rdname gpu_logit_nuts
#' @export
predict.gpu_logit_nuts <- function(object, newdata = NULL, type = c("link", "response"),
                                   interval = c("none", "credible"), level = 0.95, se.fit = FALSE,
                                   na.action = na.pass, offset = NULL, ...) {
  check_no_dots(...)
  type <- check_choice(type, "type", c("link", "response"))
  if (is.logical(interval)) interval <- if (isTRUE(interval)) "credible" else "none"
  # lm()'s word is accepted too.
  has_interval <- identical(interval, "confidence") ||
    check_choice(interval, "interval", c("none", "credible")) != "none"
  check_fraction(level, "level")
  check_flag(se.fit, "se.fit")
  design <- host_design(object, newdata, offset, na.action)
  table <- summarise_predictions(object, design, type, if (has_interval) level, se.fit)
  column <- function(name) setNames(table[, name], rownames(table))
  predicted <- napredict(
    design$na.action, if (has_interval) table[, 1:3, drop = FALSE] else column("fit")
  )
  if (!se.fit) {
    return(predicted)
  }
  list(fit = predicted, se.fit = napredict(design$na.action, column("sd")))
}

summarise_predictions <- function(fit, design, type, level, with_sd) {
  count <- nrow(design$x)
  table <- matrix(
    NA_real_, count, 4, dimnames = list(rownames(design$x), c("fit", "lwr", "upr", "sd"))
  )
  draws <- as.matrix(fit)
  # The mean of a linear predictor is the predictor of the mean.
  if (type == "link" && is.null(level) && !with_sd) draws <- t(fit$coefficients)
  block <- max(1, prediction_block %/% nrow(draws))
  for (first in seq(1, by = block, length.out = ceiling(count / block))) {
    rows <- first:min(count, first + block - 1)
    values <- predictor_draws(draws, design, rows)
    if (type == "response") values <- 1 / (1 + exp(-values))
    table[rows, "fit"] <- colMeans(values)
    if (!is.null(level)) table[rows, c("lwr", "upr")] <- column_intervals(values, level)
    if (with_sd) table[rows, "sd"] <- apply(values, 2, sd)
  }
  table
}

#' @export
fitted.gpu_logit_nuts <- function(object, ...) {
  predict(object, type = "response", ...)
}

#' @export
residuals.gpu_logit_nuts <- function(object, type = "response", ...) {
  check_choice(type, "type", "response")
  naresid(object$na.action, fit_rows(object)$y) - fitted(object)
}

#' @export
weights.gpu_logit_nuts <- function(object, ...) {
  naresid(object$na.action, fit_rows(object)$weights)
}
