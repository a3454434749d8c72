# Methods of other packages' generics for a maximum with group terms.

# nolint start: object_name_linter, object_length_linter.

#' @exportS3Method generics::tidy
tidy.gpu_multilevel_fit <- function(x, effects = c("fixed", "ran_pars"), conf.int = FALSE,
                                    conf.level = 0.95, conf.method = c("Wald", "profile"),
                                    exponentiate = FALSE, ...) {
  check_no_dots(...)
  check_flag(conf.int, "conf.int")
  check_flag(exponentiate, "exponentiate")
  is_profile <- check_choice(conf.method, "conf.method", c("Wald", "profile")) == "profile"
  kinds <- c("fixed", "ran_pars", "ran_vals")
  if (length(effects) == 0) stop_must_be("effects", paste("some of", name_list(kinds)), effects)
  effects <- intersect(kinds, vapply(effects, check_choice, "", "effects", kinds))
  tables <- lapply(effects, function(effect) {
    table <- switch(effect,
      fixed = fixed_table(x),
      ran_pars = covariance_table(x),
      ran_vals = level_table(x)
    )
    if (conf.int) {
      ends <- if (is_profile && effect != "ran_vals") {
        confint(x, if (effect == "fixed") "beta_" else seq_len(nrow(table)), conf.level)
      } else {
        errors <- table[["std.error"]] %||% NA
        limit <- qt(interval_ends(conf.level)[[2]], table[["df"]] %||% Inf)
        cbind(table$estimate - limit * errors, table$estimate + limit * errors)
      }
      table[c("conf.low", "conf.high")] <- list(unname(ends[, 1]), unname(ends[, 2]))
    }
    if (exponentiate && effect == "fixed") {
      ratios <- intersect(c("estimate", "conf.low", "conf.high"), names(table))
      table[ratios] <- exp(table[ratios])
      table$std.error <- table$std.error * table$estimate
    }
    cbind(effect = rep(effect, nrow(table)), table)
  })
  columns <- c(
    "effect", "group", "level", "term", "estimate", "std.error", "statistic", "df", "p.value",
    "conf.low", "conf.high"
  )
  columns <- intersect(columns, unlist(lapply(tables, names)))
  tibble::as_tibble(do.call(rbind, lapply(tables, function(table) {
    for (name in setdiff(columns, names(table))) table[[name]] <- rep(NA, nrow(table))
    table[columns]
  })))
}

fixed_table <- function(fit) {
  table <- summary(fit)$coefficients
  names <- c("estimate", "std.error", if (ncol(table) == 5) "df", "statistic", "p.value")
  cbind(term = as.character(rownames(table)), setNames(data.frame(unname(table)), names))
}

level_table <- function(fit) {
  tables <- ranef.gpu_multilevel(fit)
  do.call(rbind, unname(Map(tables, names(tables), f = function(table, name) {
    variances <- vapply(seq_along(table), \(k) attr(table, "postVar")[k, k, ], table[[1]])
    data.frame(
      group = name, level = rownames(table), term = rep(names(table), each = nrow(table)),
      estimate = unlist(table, use.names = FALSE), std.error = sqrt(c(variances))
    )
  })))
}

#' @exportS3Method generics::glance
glance.gpu_multilevel_fit <- function(x, ...) {
  criterion <- setNames(list(deviance(x)), if (isTRUE(x$REML)) "REMLcrit" else "deviance")
  tibble::as_tibble(c(
    list(nobs = nobs(x), sigma = sigma(x), logLik = x$loglik, AIC = AIC(x), BIC = BIC(x)),
    criterion, list(df.residual = x$df.residual)
  ))
}

#' @exportS3Method generics::augment
augment.gpu_multilevel_fit <- function(x, data = model.frame(x), newdata = NULL, ...) {
  added <- list(.fitted = predict(x, newdata, ...))
  if (is.null(newdata)) added$.resid <- residuals(x)
  with_added_columns(x, data, newdata, added)
}

#' @exportS3Method emmeans::recover_data
recover_data.gpu_multilevel_fit <- function(object, ...) {
  emmeans::recover_data(
    object$call, delete.response(object$terms), object$na.action, frame = object[["model"]], ...
  )
}

#' @exportS3Method emmeans::emm_basis
emm_basis.gpu_multilevel_fit <- function(object, trms, xlev, grid, ..., lmer.df = "satterthwaite") {
  refuse_other_covariance("The group terms allow for the clusters.", ...)
  method <- check_choice(tolower(lmer.df), "lmer.df", c("satterthwaite", "asymptotic"))
  frame <- model.frame(trms, grid, na.action = na.pass, xlev = xlev)
  has_df <- !is.null(object$REML) && method == "satterthwaite"
  list(
    X = host_matrix(formula_design(trms, frame, object$contrasts, FALSE)),
    bhat = unname(object$coefficients), V = vcov(object, complete = FALSE),
    nbasis = if (anyNA(object$coefficients)) {
      estimability::nonest.basis(model.matrix(object)[fit_rows(object)$weights > 0, , drop = FALSE])
    } else {
      matrix(NA)
    },
    dffun = if (has_df) {
      structure(satterthwaite_df, mesg = "satterthwaite")
    } else {
      function(k, dfargs) Inf
    },
    dfargs = if (has_df) satterthwaite_parts(object) else list(),
    misc = emmeans::.std.link.labels(object$family, list())
  )
}

#' @exportS3Method performance::r2
r2.gpu_multilevel_fit <- function(model, ...) {
  performance::r2_nakagawa(model, ...)
}

#' @exportS3Method performance::check_singularity
check_singularity.gpu_multilevel_fit <- function(x, ...) {
  !is.null(x$boundary)
}

# The defaults of car and lmtest read coef(), which has the levels. They get this plain list.
fixed_part <- function(fit) {
  x <- model.matrix(fit)
  structure(class = "gpu_fixed_part", list(
    coefficients = fit$coefficients, vcov = vcov(fit), terms = fit$terms, x = x,
    formula = formula(fit$terms), model = fit[["model"]], df.residual = Inf
  ))
}

#' @export
vcov.gpu_fixed_part <- function(object, complete = TRUE, ...) {
  kept <- complete | !is.na(object$coefficients)
  object$vcov[kept, kept, drop = FALSE]
}

#' @export
model.matrix.gpu_fixed_part <- function(object, ...) {
  object$x
}

#' @exportS3Method car::Anova
Anova.gpu_multilevel_fit <- function(mod, ...) {
  car::Anova(fixed_part(mod), ...)
}

#' @exportS3Method car::linearHypothesis
linearHypothesis.gpu_multilevel_fit <- function(model, ...) {
  car::linearHypothesis(fixed_part(model), ...)
}

#' @exportS3Method car::vif
vif.gpu_multilevel_fit <- function(mod, ...) {
  car::vif(fixed_part(mod), ...)
}

#' @exportS3Method lmtest::coeftest
coeftest.gpu_multilevel_fit <- function(x, ...) {
  lmtest::coeftest(fixed_part(x), ...)
}

# nolint end
