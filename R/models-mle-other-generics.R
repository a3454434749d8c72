# Methods for other packages' generics. broom's own warn about every subclass of glm, and several
# packages look at the first class alone.

#' @exportS3Method generics::tidy
tidy.gpu_glm <- function(x, conf.int = FALSE, conf.level = 0.95, exponentiate = FALSE, ...,
                         vcov = NULL) {
  refuse_other_covariance(give_vcov, ...)
  check_flag(conf.int, "conf.int")
  check_flag(exponentiate, "exponentiate")
  table <- unname(complete_table(summary(x, vcov = vcov)))
  scale <- if (exponentiate) exp else identity
  tidied <- tibble::tibble(
    term = names(x$coefficients), estimate = scale(table[, 1]), std.error = table[, 2],
    statistic = table[, 3], p.value = table[, 4]
  )
  if (conf.int) {
    ends <- scale(matrix(confint(x, level = conf.level, vcov = vcov), ncol = 2))
    tidied[c("conf.low", "conf.high")] <- list(ends[, 1], ends[, 2])
  }
  tidied
}

#' @exportS3Method generics::augment
augment.gpu_glm <- function(x, ...) {
  require_formula(x, "`augment()`")
  require_dense(x, "`augment()`")
  generics::augment(as_plain_glm(x), ...)
}

#' @exportS3Method generics::glance
glance.gpu_glm <- function(x, ...) {
  likelihood <- logLik(x)
  tibble::tibble(
    null.deviance = x$null.deviance, df.null = x$df.null, logLik = as.double(likelihood),
    AIC = AIC(likelihood), BIC = BIC(likelihood), deviance = x$deviance,
    df.residual = x$df.residual, nobs = nobs(x)
  )
}

#' @exportS3Method car::outlierTest
outlierTest.gpu_glm <- function(model, ...) {
  car::outlierTest(as_plain_glm(model), ...)
}

# performance too looks at the first class, to refuse these for a binomial's counts.
#' @rawNamespace S3method(performance::r2, gpu_glm, r2_as_glm)
#' @rawNamespace S3method(performance::r2_coxsnell, gpu_glm, r2_as_glm)
#' @rawNamespace S3method(performance::r2_mcfadden, gpu_glm, r2_as_glm)
#' @rawNamespace S3method(performance::r2_nagelkerke, gpu_glm, r2_as_glm)
r2_as_glm <- function(model, ...) {
  getExportedValue("performance", .Generic)(as_plain_glm(model), ...)
}

# A fit of format 2 lacks the class "negbin".
#' @exportS3Method performance::check_overdispersion
check_overdispersion.gpu_glm <- function(x, ...) {
  require_formula(x, "`check_overdispersion()`")
  performance::check_overdispersion(as_plain_glm(x), ...)
}

# performance would take the NULL of a fit from a matrix for its response.
#' @exportS3Method insight::find_response
find_response.gpu_glm <- function(x, ...) {
  require_formula(x, "This")
  NextMethod()
}

# A plain glm that expands no model matrix. Its `qr` has the right R, rank and pivots, which any
# root of the information has, and no rows.
glm_of_information <- function(fit) {
  estimate <- estimate_of(fit)
  size <- length(estimate$names)
  root <- if (fit$rank == size) {
    solve(estimate$root, tol = 0)
  } else {
    information <- with_model(origin_of(fit), function(model) {
      Reduce(`+`, each_part(model, "information_of", estimate))
    })
    rbind(
      host_product(full_root(estimate), information, trans_a = TRUE),
      matrix(0, size - fit$rank, size)
    )
  }
  plain <- as_plain_glm(fit)
  plain$qr <- pivoted_qr(`colnames<-`(root, estimate$names), estimate$is_estimated)
  plain
}

#' @exportS3Method emmeans::emm_basis
emm_basis.gpu_glm <- function(object, trms, xlev, grid, ..., vcov. = vcov(object)) {
  covariance <- given_covariance(object, vcov.)
  emmeans::emm_basis(glm_of_information(object), trms, xlev, grid, ..., vcov. = covariance)
}

# marginaleffects makes a prediction's interval on the scale of the link only if the first class is
# one that it knows. It lets a model replace itself here.
#' @exportS3Method marginaleffects::sanitize_model_specific
sanitize_model_specific.gpu_glm <- function(model, ..., vcov = TRUE, by = FALSE,
                                            calling_function = "") {
  if (calling_function != "predictions" || !isFALSE(by)) {
    return(model)
  }
  if (is.logical(vcov) || is.matrix(vcov)) glm_of_information(model) else as_plain_glm(model)
}

information_of <- function(model, estimate) {
  Reduce(`+`, each_block(model, estimate, function(block) {
    scaled_gram(block, sqrt(weighted_quantity(block, estimate, "curvature")))
  }))
}

#' @exportS3Method sandwich::vcovHC
vcovHC.gpu_glm <- function(x, ...) {
  read <- function(type = "HC3", omega = NULL, sandwich = TRUE, ...) {
    if (is.null(omega) && isTRUE(sandwich) && is_one_string(type)) sub("^HC$", "HC0", type)
  }
  type <- read(...)
  if (isTRUE(type %in% robust_types)) {
    return(vcov(x, complete = FALSE, type = type))
  }
  require_dense(x, "This kind of `vcovHC()`")
  NextMethod()
}

#' @exportS3Method sandwich::vcovHAC
vcovHAC.gpu_glm <- function(x, ...) {
  require_dense(x, "`vcovHAC()`")
  NextMethod()
}

# The rest of sandwich needs an ordinary matrix.
#' @exportS3Method sandwich::estfun
estfun.gpu_glm <- function(x, ...) {
  if (isTRUE(x$sparse) && as.double(x$rows) * x$rank > 2^27) {
    stop_input(
      "sandwich's `estfun()` would make the sparse model matrix dense. Use `vcov()` with `type` ",
      "or `cluster`."
    )
  }
  # naresid() takes no sparse matrix.
  complete <- `[<-`(restored_fit(x), "na.action", list(NULL))
  of_glm <- utils::getS3method("estfun", "glm", envir = asNamespace("sandwich"))
  naresid(x$na.action, as.matrix(of_glm(complete, ...)))
}
