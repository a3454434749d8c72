# The tables of broom and broom.mixed, with the terms that those give an rstanarm fit.

# For each kind of `effects`, the `place` of its parameters among the draws, and what names them.
parameter_rows <- function(fit, effects) {
  own <- seq_along(fit$coefficients)
  auxiliary <- as.character(fit$prior[["auxiliary"]]$name)
  groups <- groups_of(fit)
  if (startsWith(effects, "ran_") && length(groups) == 0) {
    stop_input("This fit has no group terms, and so no `effects = \"", effects, "\"`.")
  }
  switch(effects,
    fixed = data.frame(place = own, term = names(fit$coefficients)),
    auxiliary = data.frame(place = length(own) + seq_along(auxiliary), term = auxiliary),
    ran_pars = rbind(
      do.call(rbind, lapply(groups, covariance_rows)),
      if (identical(auxiliary, "sigma")) {
        data.frame(place = length(own) + 1, term = "sd_Observation.Residual", group = "Residual")
      }
    ),
    ran_vals = do.call(rbind, lapply(groups, level_rows))
  )
}

# Stacks tables that have different columns.
stacked_rows <- function(tables) {
  names <- intersect(c("place", "level", "group", "term"), unlist(lapply(tables, names)))
  do.call(rbind, lapply(tables, function(table) {
    for (name in setdiff(names, names(table))) table[[name]] <- rep(NA_character_, nrow(table))
    table[names]
  }))
}

#' @exportS3Method generics::tidy
tidy.gpu_posterior <- function(x, conf.int = FALSE, conf.level = 0.95, exponentiate = FALSE, ...,
                               effects = "fixed") {
  check_no_dots(...)
  check_flag(conf.int, "conf.int")
  check_flag(exponentiate, "exponentiate")
  kinds <- c("fixed", "auxiliary", "ran_pars", "ran_vals")
  if (length(effects) == 0) stop_must_be("effects", paste("some of", name_list(kinds)), effects)
  effects <- intersect(kinds, vapply(effects, check_choice, "", "effects", kinds))
  rows <- stacked_rows(lapply(effects, parameter_rows, fit = x))
  draws <- unname(some_draws(x, rows$place))
  scaled <- function(values) {
    is_ratio <- exponentiate & rows$place <= length(x$coefficients)
    replace(values, is_ratio, exp(values[is_ratio]))
  }
  rows$estimate <- scaled(colMeans(draws))
  rows$std.error <- as.double(apply(draws, 2, sd))
  if (conf.int) {
    ends <- column_intervals(draws, conf.level)
    rows[c("conf.low", "conf.high")] <- list(scaled(ends[, 1]), scaled(ends[, 2]))
  }
  tibble::as_tibble(rows[names(rows) != "place"])
}

#' @exportS3Method generics::glance
glance.gpu_posterior <- function(x, ..., looic = FALSE) {
  check_flag(looic, "looic")
  row <- list(
    algorithm = x$algorithm, pss = draw_count(x$sampling), nobs = nobs(x),
    sigma = if (inherits(x, "gpu_family_posterior")) or_null(sigma(x)) %||% NA else sigma(x)
  )
  tibble::as_tibble(c(row, if (looic) as.list(loo::loo(x)$estimates[, "Estimate"])))
}

#' @exportS3Method generics::augment
augment.gpu_posterior <- function(x, data = model.frame(x), newdata = NULL,
                                  type.predict = c("response", "link"), se_fit = FALSE, ...) {
  require_formula(x, "`augment()`")
  type <- check_choice(type.predict, "type.predict", c("response", "link"))
  check_flag(se_fit, "se_fit")
  predicted <- predict(x, newdata, type, se.fit = se_fit, ...)
  added <- if (se_fit) setNames(predicted, c(".fitted", ".se.fit")) else list(.fitted = predicted)
  if (is.null(newdata)) added$.resid <- residuals(x, ...)
  with_added_columns(x, data, newdata, added)
}

with_added_columns <- function(fit, data, newdata, added) {
  table <- tibble::as_tibble(newdata %||% data)
  if (is.null(newdata)) {
    places <- places_of_rows(fit, nrow(table))
    added <- lapply(added, function(values) without_padding(values, fit)[places])
  }
  table[names(added)] <- lapply(added, unname)
  table
}

without_padding <- function(values, fit) {
  if (inherits(fit$na.action, "exclude")) values[-fit$na.action] else values
}

# For each of `count` rows, with or without those that `na.action` left out, its place in the fit.
places_of_rows <- function(fit, count) {
  omitted <- c(fit$na.action)
  if (count == fit$rows) {
    return(seq_len(count))
  }
  if (count != fit$rows + length(omitted)) {
    stop_input("`data` must have the rows that the model was fitted to. Give others as `newdata`.")
  }
  match(seq_len(count), seq_len(count)[-omitted])
}
