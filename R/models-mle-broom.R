# broom's own methods warn about every subclass of glm.

#' @exportS3Method generics::tidy
tidy.gpu_logit_mle <- function(x, conf.int = FALSE, conf.level = 0.95, exponentiate = FALSE, ...) {
  check_flag(conf.int, "conf.int")
  check_flag(exponentiate, "exponentiate")
  table <- unname(complete_table(summary(x)))
  scale <- if (exponentiate) exp else identity
  tidied <- tibble::tibble(
    term = names(x$coefficients), estimate = scale(table[, 1]), std.error = table[, 2],
    statistic = table[, 3], p.value = table[, 4]
  )
  if (conf.int) {
    ends <- scale(matrix(confint(x, level = conf.level), ncol = 2))
    tidied[c("conf.low", "conf.high")] <- list(ends[, 1], ends[, 2])
  }
  tidied
}

#' @exportS3Method generics::augment
augment.gpu_logit_mle <- function(x, ...) {
  require_formula(x, "`augment()`")
  generics::augment(as_glm(x), ...)
}

#' @exportS3Method generics::glance
glance.gpu_logit_mle <- function(x, ...) {
  whole <- as_glm(x, with_qr = FALSE)
  whole$aic <- x$aic
  generics::glance(whole, ...)
}
